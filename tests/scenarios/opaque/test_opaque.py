"""Values whose structure the manifest doesn't give, as from Futhark 0.20.3."""

import copy
import pickle

import numpy as np
import opaque
import pytest


def test_opaques_go_back_in():
    ticket = opaque.issue(7)
    assert (opaque.redeem(ticket), repr(ticket)) == (7, "<Ticket>")
    assert opaque.counts(opaque.open_tally([1, 2]))[-1] == 2


def test_only_an_entry_makes_one():
    with pytest.raises(TypeError, match="comes from an entry"):
        opaque.Ticket()
    for wrong in [{"number": 1}, opaque.open_tally([1])]:
        with pytest.raises(TypeError, match="argument `t`: expected opaque.Ticket"):
            opaque.redeem(wrong)


def test_consuming_changes_no_other_value():
    counts = np.array([1, 2], np.int32)
    tally = opaque.open_tally(counts)
    kept, before = copy.copy(tally), opaque.counts(tally)
    assert opaque.counts(opaque.bump(tally, 0)).tolist() == [2, 2]
    assert counts.tolist() == before.tolist() == opaque.counts(kept).tolist() == [1, 2]
    with pytest.raises(opaque.ConsumedError):
        opaque.counts(tally)
    assert repr(tally) == "<Tally, consumed>"


def test_they_are_stored_and_adopted():
    assert opaque.redeem(pickle.loads(pickle.dumps(opaque.issue(3)))) == 3
    with pytest.raises(opaque.FutharkError, match="has type"):
        opaque.Tally.from_bytes(opaque.issue(3).to_bytes())
    with opaque.Context() as context:
        assert context.redeem(context.adopt(opaque.issue(4))) == 4
