import gc
import signal
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from common import SHAPE, SOURCE, diffused, diffusion, noise, tallies, two_fields
from numpy.testing import assert_array_equal

import libhalo as halo
from libhalo import _pace


@pytest.mark.parametrize(
    "options",
    [{}, {"overlap": False, "threads": True}, {"exchange_every": 2, "runs_continue": True}],
)
def test_a_loop_matches_numpy(context, options):
    loop, u, stage = diffusion(context, ghost=2, **options)
    loop.run(7)
    stage.set(2, 0.1)
    loop.run(4)
    assert_array_equal(u.get(), diffused(diffused(noise(SHAPE), 7), 4, 0.1))
    assert loop.steps == 11
    assert (loop.deep_exchange is not None) == ("exchange_every" in options)


def test_printing_a_loop_shows_its_schedule(context):
    loop, _, _ = diffusion(context)
    assert "diffuse" in str(loop) and loop.steps == 0


def test_a_box_limits_a_kernel(context):
    u, v = two_fields(context)
    halo.Plan(u).exchange()
    loop = halo.Loop(u.grid)
    box = np.s_[3:20, -9:]
    loop.kernel(SOURCE, "diffuse", halo.read(u), halo.write(v), np.float32(0.2), radius=1, box=box)
    loop.run(1)
    expected = np.zeros(SHAPE)
    expected[box] = diffused(noise(SHAPE), 1)[box]
    assert_array_equal(v.get(), expected)


def test_mistakes_are_refused(context):
    u, v = two_fields(context)
    loop = halo.Loop(u.grid)
    with pytest.raises(TypeError, match=r"np\.float32"):
        loop.kernel(SOURCE, "diffuse", halo.read(u), halo.write(v), 0.2)
    with pytest.raises(TypeError, match=r"halo\.read"):
        loop.kernel(SOURCE, "diffuse", u, halo.write(v), np.float32(0.2))
    with pytest.raises(halo.BuildError, match="absent"):
        loop.kernel(SOURCE, "absent", halo.write(v))
    with pytest.raises(TypeError, match="bad options: expected a str, not list"):
        loop.kernel(SOURCE, "diffuse", halo.write(v), options=["-DN=1"])
    with pytest.raises(TypeError, match="bad radius"):
        loop.kernel(SOURCE, "diffuse", halo.write(v), radius=(1, 1))
    with pytest.raises(ValueError, match="threads is 4"):
        halo.Loop(u.grid, threads=4)
    stage = loop.kernel(SOURCE, "diffuse", halo.read(u), halo.write(v), np.float32(0.2), radius=1)
    with pytest.raises(ValueError, match="neither a value nor a buffer"):
        stage.set(0, 1.0)
    with pytest.raises(halo.ArgumentError, match=r"give halo\.update in place of halo\.write"):
        loop.kernel(SOURCE, "diffuse", halo.read(u), halo.write(u), np.float32(0.2))
    with pytest.raises(ValueError, match="negative"):
        loop.run(-1)


def test_kernels_reduce_and_read_results(context):
    loop, total, least, clock = tallies(context)
    clock.set(10)
    loop.run(3)
    assert (total.get(), least.get(), clock.get()) == (noise(SHAPE).sum(), noise(SHAPE).min(), 13)


@pytest.mark.parametrize("seconds", [0, _pace.SECONDS])
def test_the_lag_is_exact_however_a_run_is_cut(context, monkeypatch, seconds):
    monkeypatch.setattr(_pace, "SECONDS", seconds)
    loop, _, _, clock = tallies(context)
    assert loop.run_until(clock, 1, max_steps=99, rises=True, lag=4) and loop.steps == 5
    assert loop.run_until(clock, 9, max_steps=99, rises=True) and loop.steps == 9
    assert loop.run_until(clock, 11, max_steps=3, rises=True, lag=4) == halo.StopInfo(True, 11, 11)
    assert loop.steps == 12
    assert not loop.run_until(clock, 0, max_steps=3) and loop.steps == clock.get() == 15
    clock.set(np.nan)
    info = loop.run_until(clock, 0, max_steps=99, lag=2)
    assert not info and np.isnan(info.result) and (info.steps, loop.steps) == (16, 18)


def test_a_run_makes_no_python_call_per_step(context, monkeypatch):
    monkeypatch.setattr(_pace, "SECONDS", 1e9)
    loop, _, _ = diffusion(context)
    loop.run(2)

    def calls_in(steps):
        events = []
        gc.collect()
        sys.setprofile(lambda *_: events.append(1))
        loop.run(steps)
        sys.setprofile(None)
        return len(events)

    assert calls_in(200) == calls_in(1)


def test_threads_take_turns_in_a_context(context):
    loop, u, _ = diffusion(context)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(loop.run, [3] * 20))
    assert_array_equal(u.get(), diffused(noise(SHAPE), 60))


def test_ctrl_c_ends_a_run_between_steps(context):
    loop, u, _ = diffusion(context)
    loop.run(1)
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        loop.run(10**15, progress=lambda _: timer.ident or timer.start())
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    loop.run(1)
    assert_array_equal(u.get(), diffused(noise(SHAPE), loop.steps))


def test_slow_steps_are_cut_into_runs_of_under_a_second(context, monkeypatch):
    now, counts = [0], []
    monkeypatch.setattr(time, "perf_counter_ns", lambda: now[0])

    def advance(count):
        now[0] += count * 30_000_000
        return count, 100

    _pace.Pace(context, round_steps=2).run(100, advance, counts.append)
    assert counts == [2, *[12] * 8, 2]


def test_progress_goes_to_tqdm(context, capsys):
    pytest.importorskip("tqdm")
    loop, _, _ = diffusion(context)
    loop.run(20, progress=True)
    assert "20/20" in capsys.readouterr().err


def test_a_loop_keeps_what_it_needs_and_no_more(context):
    loop, u, stage = diffusion(context)
    gc.collect()
    loop.run(2)
    remains = weakref.ref(loop)
    del loop, stage
    assert remains() is None
    assert_array_equal(u.get(), diffused(noise(SHAPE), 2))
