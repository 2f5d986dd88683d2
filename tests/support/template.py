"""template.yaml as CloudFormation would resolve it. A resource's Ref is "<Name>", and an attribute "<Name.Arn>"."""

import re
from functools import cache
from pathlib import Path

import yaml

ROOT = Path(__file__).parent.parent.parent
PSEUDO = {
    "AWS::StackName": "crm",
    "AWS::StackId": "arn:aws:cloudformation:eu-west-1:111122223333:stack/crm/0b1f",
    "AWS::Partition": "aws",
    "AWS::Region": "eu-west-1",
    "AWS::AccountId": "111122223333",
    "AWS::URLSuffix": "amazonaws.com",
    "AWS::NoValue": None,
}
ATTRIBUTES = {"UserPool.ProviderURL": "https://cognito-idp.eu-west-1.amazonaws.com/<UserPool>"}


class _Loader(yaml.CSafeLoader):
    pass


def _intrinsic(loader, name, node):
    scalar = isinstance(node, yaml.ScalarNode)
    return {
        f"!{name}": loader.construct_scalar(node) if scalar else loader.construct_sequence(node, deep=True)
    }


_Loader.add_multi_constructor("!", _intrinsic)


@cache
def source():
    return yaml.load((ROOT / "template.yaml").read_text(), _Loader)


class Deployment:
    def __init__(self, **parameters):
        defaults = {name: declared["Default"] for name, declared in source()["Parameters"].items()}
        assert parameters.keys() <= defaults.keys()
        self.parameters = defaults | {"ModelId": "eu.maker.model-v1:0"} | parameters
        self.resources = {
            name: self._resolve(one) for name, one in source()["Resources"].items() if self._has(name)
        }

    def of_type(self, kind):
        return {name: one["Properties"] for name, one in self.resources.items() if one["Type"] == kind}

    def properties(self, name):
        return self.resources[name]["Properties"]

    def function(self, name):
        shared, own = (
            self._resolve(source()["Globals"]["Function"]),
            self.properties(f"{name.title()}Function"),
        )
        variables = shared["Environment"]["Variables"] | own.get("Environment", {}).get("Variables", {})
        return shared | own | {"Environment": variables}

    def grants(self, function):
        """Each (action, resource) that the function's own policies allow."""
        documents = [
            self.properties(policy.strip("<>"))["PolicyDocument"] if isinstance(policy, str) else policy
            for policy in self.function(function)["Policies"]
        ]
        return {
            (action, resource)
            for document in documents
            for statement in document["Statement"]
            if statement["Effect"] == "Allow"
            for action in _listed(statement["Action"])
            for resource in _listed(statement["Resource"])
        }

    def broken_rules(self):
        return [
            name
            for name, rule in source()["Rules"].items()
            if self._resolve(rule["RuleCondition"])
            and not all(self._resolve(one["Assert"]) for one in rule["Assertions"])
        ]

    def _has(self, resource):
        condition = source()["Resources"][resource].get("Condition")
        return not condition or self._resolve({"!Condition": condition})

    def _lookup(self, name):
        if name in (known := PSEUDO | self.parameters):
            return known[name]
        assert self._has(name.partition(".")[0]), f"{name} is used where its condition is false"
        return ATTRIBUTES.get(name, f"<{name}>")

    def _resolve(self, node):
        resolve = self._resolve
        match node:
            case {"!Ref": name} | {"!GetAtt": name}:
                return self._lookup(name)
            case {"!Sub": str(text)}:
                return resolve({"!Sub": [text, {}]})
            case {"!Sub": [text, own]}:
                return re.sub(r"\$\{(.+?)}", lambda at: resolve(own.get(at[1], {"!Ref": at[1]})), text)
            case {"!If": [condition, yes, no]}:
                return resolve(yes if resolve({"!Condition": condition}) else no)
            case {"!Condition": name}:
                return resolve(source()["Conditions"][name])
            case {"!Equals": [left, right]}:
                return resolve(left) == resolve(right)
            case {"!Not": [operand]}:
                return not resolve(operand)
            case {"!And": operands}:
                return all(resolve(operands))
            case {"!Or": operands}:
                return any(resolve(operands))
            case dict():
                return {key: value for key in node if (value := resolve(node[key])) is not None}
            case list():
                return [value for item in node if (value := resolve(item)) is not None]
        return node


def _listed(value):
    return value if isinstance(value, list) else [value]
