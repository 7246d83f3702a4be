import pytest

from bag_tools.bench.timing import ROUNDS, summary, time_in_turns


def test_jobs_take_turns_and_cold_calls_do_not_count():
    now_s, calls = [0.0], []

    def job(name, cold_s, warm_s):
        def run():
            now_s[0] += warm_s if calls[-1:] == [name] else cold_s
            calls.append(name)

        return run

    jobs = {"quick": job("quick", 0.05, 0.01), "slow": job("slow", 5, 5)}
    times_ms = time_in_turns(jobs, 3.0, lambda: now_s[0])
    assert times_ms["slow"] == pytest.approx([5000] * ROUNDS)
    assert summary(times_ms["quick"]) == {
        "calls": pytest.approx(285, abs=4),
        "median_ms": 10,
        "p99_ms": 10,
    }
    assert "".join(name[0] for name in calls).count("qs") == ROUNDS + 1
