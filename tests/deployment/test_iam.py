"""Each function may do what its code does, and no more, on the resources that its settings name."""

import ast

import botocore.session
import pytest
from botocore import xform_name
from pydantic import SecretStr

from countersign.local.functions import HANDLERS, Context
from countersign.settings import Settings, settings
from countersign.tasks import invocations
from countersign.workspace.transfer import bucket
from tests.support.iam import action_of
from tests.support.template import ROOT, Deployment

PACKAGE = ROOT / "layers/core/countersign"
RUNNERS = {"chat", "resume", "scheduler"}
OWN_EVERYTHING = {
    "VpcId": "vpc-1",
    "SubnetIds": ["subnet-1", "subnet-2"],
    "DatabaseUrl": "postgresql://db.example/crm?sslmode=verify-full",
    "OwnerDatabaseSecretArn": "arn:owner",
    "OidcIssuer": "https://id.example",
    "OidcAudience": "crm",
    "OidcJwksUrl": "https://id.example/keys",
    "ModelProvider": "openai",
    "MailSender": "cards@acme.example",
}
DEPLOYMENTS = pytest.mark.parametrize("parameters", [{}, OWN_EVERYTHING], ids=["defaults", "own"])

# Every AWS call in the layer: (module, action) -> (the functions that make it, the setting that says on what).
CALLS = {
    ("db/connections.py", "secretsmanager:GetSecretValue"): (set(HANDLERS), "DATABASE_SECRET_ARN"),
    ("evidence/vault.py", "s3:DeleteObject"): ({"scheduler"}, "EVIDENCE_BUCKET"),
    ("evidence/vault.py", "s3:GetObject"): (RUNNERS, "EVIDENCE_BUCKET"),
    ("evidence/vault.py", "s3:ListBucket"): ({"scheduler"}, "EVIDENCE_BUCKET"),
    ("evidence/vault.py", "s3:PutObject"): (RUNNERS, "EVIDENCE_BUCKET"),
    ("identity/logins.py", "cognito-idp:AdminCreateUser"): ({"chat", "migrate"}, "USER_POOL_ID"),
    ("identity/logins.py", "cognito-idp:AdminGetUser"): ({"chat", "migrate"}, "USER_POOL_ID"),
    ("models/bedrock.py", "bedrock:InvokeModel"): (RUNNERS, "MODEL"),
    ("models/bedrock.py", "bedrock:InvokeModelWithResponseStream"): (RUNNERS, "MODEL"),
    ("notifications/delivery.py", "ses:SendEmail"): ({"scheduler"}, "MAIL_SENDER"),
    ("tasks/invocations.py", "lambda:InvokeFunction"): (RUNNERS, "AWS_LAMBDA_FUNCTION_NAME"),
    ("conversations/sockets.py", "execute-api:ManageConnections"): (RUNNERS, "WEBSOCKET_ENDPOINT"),
    ("archives/downloads.py", "s3:GetObject"): (RUNNERS, "FILES_BUCKET"),
    ("workspace/transfer/bucket.py", "s3:DeleteObject"): (RUNNERS, "FILES_BUCKET"),
    ("workspace/transfer/bucket.py", "s3:ListBucket"): (RUNNERS, "FILES_BUCKET"),
    ("workspace/transfer/bucket.py", "s3:GetObject"): (RUNNERS, "FILES_BUCKET"),
    ("workspace/transfer/bucket.py", "s3:PutObject"): (RUNNERS, "FILES_BUCKET"),
}
# Helpers that call, or sign for, an operation of another name.
HELPERS = {
    "SecretsProvider": "secretsmanager:GetSecretValue",
    "converse": "bedrock:InvokeModel",
    "generate_presigned_post": "s3:PutObject",
    "upload_file": "s3:PutObject",
    "upload_fileobj": "s3:PutObject",
    "download_file": "s3:GetObject",
    "download_fileobj": "s3:GetObject",
}
NAME_AN_OPERATION = {"generate_presigned_url", "get_paginator"}

# Settings with no default that a deployment can do without. Any other must have a value.
OPTIONAL = {"tool_modules", "allowed_origins", "openai_base_url", "openai_api_key"}
OPTIONAL |= {"model_max_tokens", "model_options", "model_tools"}
OWNERS = {"owner_database_url", "owner_database_secret_arn"}
COGNITOS = {"user_pool_id", "oidc_client_id"}


def environment(deployment, name):
    function = deployment.function(name)
    return function["Environment"] | {"AWS_LAMBDA_FUNCTION_NAME": function["FunctionName"]}


def calls_in(sources):
    calls = [
        (module, getattr(node.func, "attr", getattr(node.func, "id", "")), node)
        for module, text in sources.items()
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Call)
    ]
    built = [call.args[0] for module, name, call in calls if name == "client" and module != "aws.py"]
    assert all(isinstance(service, ast.Constant) for service in built), "name each client's service literally"
    services = map(botocore.session.get_session().get_service_model, {service.value for service in built})
    operations = {
        xform_name(name): (service, name) for service in services for name in service.operation_names
    }
    for module, name, call in calls:
        if name in HELPERS:
            yield module, HELPERS[name]
        elif name in NAME_AN_OPERATION:
            yield module, action_of(*operations[call.args[0].value])
        elif name in operations and fits(call, *operations[name]):
            yield module, action_of(*operations[name])


def fits(call, service, operation):
    """boto3 takes only keywords, which tells its operations from other methods of the same name."""
    shape = service.operation_model(operation).input_shape
    return not call.args and (call.keywords or not (shape and shape.required_members))


def needs(action, setting, variables):
    """The (action, resource) pairs that a call needs, given the function's environment."""
    value, here = variables[setting], "eu-west-1:111122223333"
    match setting:
        case "DATABASE_SECRET_ARN":
            return {(action, arn) for arn in (value, variables.get("OWNER_DATABASE_SECRET_ARN")) if arn}
        case "USER_POOL_ID":
            return {(action, value.replace(">", ".Arn>"))} if value else set()
        case "AWS_LAMBDA_FUNCTION_NAME":
            return {
                (action, f"arn:aws:lambda:{here}:function:{name}")
                for name in (value, variables["SENDER_FUNCTION"])
            }
        case "WEBSOCKET_ENDPOINT":
            api, stage = value.removeprefix("https://").partition(".")[0], value.rpartition("/")[2]
            return {(action, f"arn:aws:execute-api:{here}:{api}/{stage}/POST/@connections/*")}
        case "MAIL_SENDER":  # SES holds a raw message against SendRawEmail
            arns = [f"arn:aws:ses:{here}:{kind}/*" for kind in ("identity", "configuration-set") if value]
            return {(name, arn) for name in (action, "ses:SendRawEmail") for arn in arns}
        case "MODEL":
            provider, _, model = value.partition(":")
            targets = [f"eu-west-1::foundation-model/{model}", "*::foundation-model/*"]
            targets += [f"{here}:inference-profile/{model}", f"{here}:project/*"]
            return {(action, f"arn:aws:bedrock:{target}") for target in targets if provider == "bedrock"}
    arn = value.replace(">", ".Arn>")
    if action == "s3:ListBucket":
        return {(action, arn)}
    keys = {"FILES_BUCKET": ["files/*", "attachments/*"], "EVIDENCE_BUCKET": ["*"]}[setting]
    # Without ListBucket, S3 answers AccessDenied where the code expects NoSuchKey.
    return {(action, f"{arn}/{key}") for key in keys} | (
        {("s3:ListBucket", arn)} if action == "s3:GetObject" else set()
    )


def test_every_aws_call_in_the_layer_is_accounted_for():
    files = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    layer = {
        name: path.read_text() for name, path in files.items() if not name.startswith(("cli/", "local/"))
    }
    assert set(calls_in(layer)) == set(CALLS)


def test_a_new_call_is_found_wherever_its_client_is_built():
    sources = {
        "a.py": "queue = aws.client('sqs')",
        "b.py": "a.queue.send_message(**what); chat.send_message(1)",
    }
    assert list(calls_in(sources)) == [("b.py", "sqs:SendMessage")]


def test_the_suite_notices_a_call_that_the_running_function_may_not_make(stack, refused_by_iam):
    for function in ("scheduler", "migrate"):
        with invocations.serving(Context(function), run_here=pytest.fail):
            bucket.get("files/absent/absent", 1)
    assert refused_by_iam == [("migrate", "s3:GetObject")]
    refused_by_iam.clear()


def test_mail_can_be_sent_only_as_the_sender_and_links_to_where_people_sign_in():
    deployment = Deployment(MailSender="cards@acme.example")
    scheduler = deployment.function("scheduler")
    [sending] = [rule for rule in scheduler["Policies"][-1]["Statement"] if "ses:SendEmail" in rule["Action"]]
    assert sending["Condition"] == {"StringEquals": {"ses:FromAddress": "cards@acme.example"}}
    assert (
        scheduler["Environment"]["CONSOLE_URL"] + "/"
        in deployment.properties("UserPoolClient")["CallbackURLs"]
    )


@DEPLOYMENTS
@pytest.mark.parametrize("function", HANDLERS)
def test_a_policy_allows_exactly_the_functions_calls(function, parameters):
    deployment = Deployment(**parameters)
    variables = environment(deployment, function)
    assert deployment.grants(function) == {
        need
        for (_, action), (functions, setting) in CALLS.items()
        if function in functions
        for need in needs(action, setting, variables)
    }


@DEPLOYMENTS
@pytest.mark.parametrize("function", HANDLERS)
def test_an_environment_gives_every_setting_that_has_no_default(function, parameters, configure):
    variables = environment(Deployment(**parameters), function)
    names = [name.upper() for name in Settings.model_fields]
    assert variables.keys() <= {*names, "POWERTOOLS_SERVICE_NAME"}
    configure(**dict.fromkeys(names, "") | variables)

    empty = {name for name, value in settings() if value in (None, "", SecretStr(""))}
    unused = (COGNITOS if parameters else {"mail_sender"}) | (set() if function == "migrate" else OWNERS)
    assert empty - OPTIONAL == unused
