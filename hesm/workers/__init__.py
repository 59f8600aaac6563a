"""Executors that measure in other processes: on this machine, or on a Ray cluster."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

from hesm.core.measuring import Executor, InProcess, Measurer


@dataclass(frozen=True)
class Site:
    """Where trials run."""

    workers: int | None  # None leaves the number to the kind of search
    is_cluster: bool = False
    cluster_gpus: bool = False
    isolates: bool = False  # even a single worker gets a process of its own

    @contextmanager
    def executor(self, measurer: Measurer, gpus: Sequence[str] = ()) -> Iterator[Executor]:
        """`gpus` are this machine's, for its workers to share out."""
        workers = self.workers or 1
        if self.is_cluster:
            from hesm.workers.cluster import Cluster

            with closing(Cluster(measurer.worker(), workers, self.cluster_gpus)) as cluster:
                yield cluster
        elif workers > 1 or self.isolates:
            from hesm.workers.local import Processes

            with closing(Processes(measurer.worker(), workers, gpus)) as processes:
                yield processes
        else:
            yield InProcess(measurer)


@contextmanager
def open_site(ray: str | None, workers: int | None, wants_gpus: bool = False) -> Iterator[Site]:
    """On a cluster, there is by default a worker for each GPU or, without any, each core."""
    if not ray:
        yield Site(workers)
        return
    from hesm.workers.cluster import connected

    with connected(ray) as resources:
        gpus = int(resources.get("GPU", 0)) * wants_gpus
        yield Site(workers or gpus or max(int(resources.get("CPU", 0)), 1), True, bool(gpus))
