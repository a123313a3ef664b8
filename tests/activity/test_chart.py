from apps.activity.chart import MOST_POINTS, Chart


def test_a_long_life_fits_in_the_same_space_and_keeps_its_shape():
    chart = Chart(0)
    for start_s in range(0, 240_000, 120):
        chart.add(start_s, start_s + 120, [90 if start_s < 122_880 else 0, 40, None])
        chart = Chart.unpack(chart.pack())
    points = chart.points()
    assert MOST_POINTS / 2 < len(points) <= MOST_POINTS
    assert points[-1].start_s < 240_000 <= points[-1].end_s
    assert all(it.ranks == [90 if it.start_s < 122_880 else 0, 40, None] for it in points)


def test_gaps_and_ranks_that_came_later_are_unknown():
    chart = Chart(0)
    chart.add(0, 120, [50])
    chart.add(240, 300, [10, 0])
    chart.add(300, 360, [30, None])
    assert [it.ranks for it in chart.points()] == [[50, None], [None, None], [20, 0]]
