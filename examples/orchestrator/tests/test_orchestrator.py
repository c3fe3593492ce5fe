import shutil
import subprocess
import sys

from conftest import HERE, PATIENCE, ROOM, Fleet, until

import berth


def succeeds(run: subprocess.Popen[str]) -> str:
    output, _ = run.communicate(timeout=PATIENCE)
    assert run.returncode == 0, output
    return output


def test_every_job_finishes_once_though_an_agent_and_the_server_are_killed(fleet: Fleet) -> None:
    jobs = {f"job{i:02}": fleet.job(1 + i % 2) for i in range(20)}
    fleet.start_agent("n1")
    fleet.start_agent("n2")
    run = fleet.run(**jobs)
    until(lambda: {r.node for r in fleet.ledger() if r.used == ROOM} == {"n1", "n2"})

    # One job ends while its agent is dead, and the others run on into the next agent's time.
    fleet.kill("n1")
    early, *orphans = fleet.jobs("start", "n1")
    fleet.let_finish(early)
    until(lambda: early in fleet.jobs("finish"))

    # The agent comes back to no server, and n2's jobs end with nobody to tell.
    fleet.kill("server")
    fleet.start_agent("n1")
    unheard = fleet.jobs("start", "n2")
    fleet.let_finish(*unheard)
    until(lambda: set(unheard) <= set(fleet.jobs("finish")))
    fleet.start_server()

    until(lambda: len(fleet.jobs("start", "n1")) > 1 + len(orphans))
    fleet.let_finish(*(jobs.keys() - orphans))
    until(lambda: len(fleet.jobs("finish")) >= len(jobs) - len(orphans))
    fleet.let_finish(*orphans)
    succeeds(run)
    assert sorted(fleet.jobs("start")) == sorted(fleet.jobs("finish")) == sorted(jobs)


def test_evicted_jobs_make_room_only_once_gone_and_then_run_again(fleet: Fleet) -> None:
    fleet.start_agent("n1")
    batch = fleet.run(slow=fleet.job(2), deaf=fleet.job(2, "stubborn", grace_period=2))
    until(lambda: len(fleet.jobs("start")) == 2)

    # The agent that must stop them is not the one that started them.
    fleet.kill("n1")
    fleet.start_agent("n1")
    fleet.let_finish("urgent")
    succeeds(fleet.run(urgent=fleet.job(4, priority=10)))
    fleet.let_finish("slow", "deaf")
    assert "slow: evicting" in succeeds(batch)
    assert "slow" in fleet.jobs("asked to stop")
    assert sorted(fleet.jobs("start")) == ["deaf", "deaf", "slow", "slow", "urgent"]
    assert sorted(fleet.jobs("finish")) == ["deaf", "slow", "urgent"]


def test_a_job_that_a_node_rejects_runs_on_another(fleet: Fleet) -> None:
    (fleet.folder / "n2-bin").mkdir()
    (fleet.folder / "n2-bin/rare-tool").symlink_to(sys.executable)
    fleet.start_agent("n1")
    job = fleet.job(1)
    assert isinstance(job["command"], list)
    job["command"][0] = "rare-tool"
    run = fleet.run(picky=job)

    with berth.Client(fleet.address) as client:
        why = "'rare-tool' is not installed on n1"
        until(lambda: [pod.last_rejection for pod in client.list_pods()] == [why])
    fleet.start_agent("n2")
    fleet.let_finish("picky")
    succeeds(run)
    assert fleet.jobs("start") == fleet.jobs("finish", "n2") == ["picky"]


def test_jobs_that_cannot_run_fail_the_run_and_spare_the_others(fleet: Fleet) -> None:
    fleet.start_agent("n1")
    fleet.let_finish("good")
    run = fleet.run(typo=fleet.job(1, memory="2GB"), empty={"command": [], "requeue": False}, good=fleet.job(1))
    output, _ = run.communicate(timeout=PATIENCE)
    assert run.returncode == 1
    assert "typo: refused: requests.memory" in output
    assert "give a JSON list" in output
    assert fleet.jobs("finish") == ["good"]


def test_the_example_file_runs(fleet: Fleet) -> None:
    fleet.start_agent("n1")
    assert succeeds(fleet.run_file(HERE.parent / "jobs.toml")).count(": ended") == 3


def test_a_cancelled_job_is_gone_before_its_room_is_used(fleet: Fleet) -> None:
    fleet.start_agent("n1")
    run = fleet.run(cancelled=fleet.job(4), waiting=fleet.job(4))
    until(lambda: fleet.jobs("start"))
    fleet.let_finish("waiting")
    with berth.Client(fleet.address) as client:
        client.release(client.get_pod("cancelled").placement)
    succeeds(run)
    assert fleet.jobs("finish") == ["waiting"]


def test_a_restarted_agent_tells_a_server_that_lost_everything_what_runs(fleet: Fleet) -> None:
    fleet.start_agent("n1")
    fleet.run(old=fleet.job(3))
    until(lambda: fleet.jobs("start"))
    for program in "old.toml", "n1", "server":
        fleet.kill(program)
    shutil.rmtree(fleet.folder / "data")
    fleet.start_server()

    # The new job waits for a node from before the agent is back, and must not be given the old one's room.
    run = fleet.run(new=fleet.job(3), small=fleet.job(1))
    with berth.Client(fleet.address) as client:
        until(lambda: list(client.list_pods()))
    fleet.start_agent("n1")
    until(lambda: "small" in fleet.jobs("start"))
    fleet.let_finish("old", "new", "small")
    succeeds(run)
    assert sorted(fleet.jobs("start")) == sorted(fleet.jobs("finish")) == ["new", "old", "small"]


def test_a_job_that_a_reboot_took_runs_again(fleet: Fleet) -> None:
    fleet.start_agent("n1")
    run = fleet.run(job=fleet.job(4))
    with berth.Client(fleet.address) as client:
        until(lambda: fleet.jobs("start") and client.get_pod("job").HasField("start_time"))
    fleet.reboot("n1")
    until(lambda: len(fleet.jobs("start")) == 2)
    fleet.let_finish("job")
    succeeds(run)
    assert fleet.jobs("finish") == ["job"]
