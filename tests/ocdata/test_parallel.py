import pytest
from joblib.externals.loky import process_executor

import ocdata
from ocdata.core.parallel import in_processes


def test_loky_still_has_the_limit_that_workers_raise():
    assert process_executor._MAX_MEMORY_LEAK_SIZE < 1e9


def test_a_refusal_arrives_whole_from_a_worker():
    def refuse(row):
        raise ocdata.Refusal([ocdata.Problem("a.csv", "it is wrong.", row)])

    with pytest.raises(ocdata.Refusal, match="row 7: it is wrong"):
        list(in_processes(refuse, [7, 7], workers=2))
