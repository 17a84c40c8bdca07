import numpy as np

from cortex_memory.daemon.search.columns import Vectors


def test_a_shortlisted_scan_keeps_the_nearest_and_honours_a_filter():
    random = np.random.default_rng(0)
    points = random.normal(size=(Vectors.EXACT_UP_TO + 1, 100)).astype(np.float32)
    vectors = Vectors()
    for row, point in enumerate(points):
        vectors.put(row, point)
    query = points[-1] + points[7]
    found = vectors.scan(query, np.ones(len(points), bool))
    assert set(np.argsort(-found)[:2]) == {7, len(points) - 1}
    assert np.count_nonzero(found) == Vectors.SHORTLIST

    farthest = np.isin(np.arange(len(points)), np.argsort(points @ query)[:30])
    np.testing.assert_allclose(vectors.scan(query, farthest), points @ query * farthest, rtol=1e-4)
