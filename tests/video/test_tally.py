import numpy as np

import sureflow as sf
from sureflow.video.tally import Tally

STILL = np.zeros((16, 16, 2))
COLUMNS = np.indices((16, 16))[1]


def test_unknown_and_doubtful_vectors_are_unsure_but_masked_ones_are_not():
    flow = sf.Flow(STILL, valid=COLUMNS >= 4, sigma=np.where(COLUMNS < 12, 0.9, 1.1), cut=False)
    whole, masked = Tally(), Tally()
    whole.count(flow)
    masked.count(flow, mask=COLUMNS >= 4)
    assert str(whole).startswith("1 flow: 0 scene cuts, 0 repeated frames, 50% of vectors unsure")
    assert "33% of" in str(masked)
    assert "43% of" in str(whole + masked)


def test_a_run_of_nothing_but_cuts_has_no_unsure_share():
    tally = Tally()
    for _ in range(2):
        tally.count(sf.Flow(STILL, cut=True))
    assert str(tally) == "2 flows: 2 scene cuts (flow unknown), 0 repeated frames"


def test_flows_that_cannot_tell_a_cut_do_not_claim_none():
    tally = Tally()
    tally.count(sf.Flow(STILL))
    assert "scene cuts unknown" in str(tally)
