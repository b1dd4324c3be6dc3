"""The notes on a file that is read for a model do not contradict each other."""

import io

from ensembles import DecisionTreeClassifier
from ensembles.io.tables import read_for_model


def test_spellings_that_the_model_joins_are_not_said_to_be_kept_apart():
    model = DecisionTreeClassifier().fit({"side": ["north", "south"], "x": [1, 2]}, [0, 1])
    table = read_for_model(io.BytesIO(b"side,x\nnorth,1\nNorth,2\nsouth,3\n"), model)
    assert table.columns["side"].tolist() == ["north", "north", "south"]
    assert "column 'side': 'North' taken as the model's 'north'" in table.notes
    assert not any("kept apart" in note for note in table.notes)
