"""A toy field type, written as a real one would be in countersign/workspace/values/types/."""

from countersign.workspace.values.conventions import BadValue
from countersign.workspace.values.types.base import EQUALITY_OPERATORS, RANGE_OPERATORS, FieldType

GRADES = ["poor", "fair", "good", "excellent"]  # not in the alphabet's order, so that a sort must use `key`


class Rating(FieldType):
    name = label = "rating"
    operators = (*EQUALITY_OPERATORS, *RANGE_OPERATORS)

    def parse(self, field, text, conventions):
        if text.lower() not in GRADES:
            raise BadValue("is not a rating")
        return text.lower()

    def show(self, field, stored, conventions):
        return stored.capitalize()

    def key(self, item):
        return bytes([GRADES.index(item)])

    def recognizes(self, cell):
        return cell.lower() in GRADES
