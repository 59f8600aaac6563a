"""Executors that measure in other processes: on this machine, or on a Ray cluster."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

from hesm.core.measurer import Executor, Worker


@dataclass(frozen=True)
class Backend:
    """Where trials run."""

    workers: int | None  # None leaves the number to the kind of search
    is_cluster: bool = False
    cluster_gpus: bool = False
    isolates: bool = False  # even a single worker gets a process of its own

    @contextmanager
    def executor(self, worker: Worker, gpus: Sequence[str] = ()) -> Iterator[Executor | None]:
        """None if trials run in this process. Local workers share out this machine's `gpus`."""
        workers = self.workers or 1
        if self.is_cluster:
            from hesm.workers.cluster import Cluster

            with closing(Cluster(worker, workers, self.cluster_gpus)) as cluster:
                yield cluster
        elif workers > 1 or self.isolates:
            from hesm.workers.local import Processes

            with closing(Processes(worker, workers, gpus)) as processes:
                yield processes
        else:
            yield None


@contextmanager
def open_backend(
    ray: str | None, workers: int | None, wants_gpus: bool = False
) -> Iterator[Backend]:
    """On a cluster, there is by default a worker for each GPU or, without any, each core."""
    if not ray:
        yield Backend(workers)
        return
    from hesm.workers.cluster import connected

    with connected(ray) as resources:
        gpus = int(resources.get("GPU", 0)) * wants_gpus
        yield Backend(workers or gpus or max(int(resources.get("CPU", 0)), 1), True, bool(gpus))
