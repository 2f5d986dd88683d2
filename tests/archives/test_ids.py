from uuid import uuid4

from countersign.archives.ids import Ids


def test_ids_are_replaced_in_keys_that_no_model_has_yet():
    ids, field, relation, foreign = Ids(), uuid4(), uuid4(), uuid4()
    new_field, new_relation = ids.add("field", field), ids.add("relation", relation)

    def state(field_id, relation_id):
        return {
            "name": str(field),
            "formula": f"{{{field_id}}} * 2 & '{foreign}'",
            "rollup": {
                "side": f"{relation_id}<",
                "filters": [{"path": [str(field_id)], "op": "eq", "value": str(field)}],
            },
            "widths": {str(field_id): 40},
        }

    assert ids.in_state(state(field, relation)) == state(new_field, new_relation)
