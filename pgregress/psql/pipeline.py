"""What a pipeline has been sent and has yet to answer."""

from dataclasses import dataclass

from pgregress.psql.variables import Variables


@dataclass(slots=True)
class Pipeline:
    queued: int = 0  # commands whose results the server may still be holding back
    available: int = 0  # results that a sync or a flush request has released
    syncs: int = 0
    wanted: int = 0  # how many results and syncs the current command is to read

    def release(self) -> None:
        self.available += self.queued
        self.queued = 0

    def want(self, count: int = 0) -> None:
        pending = self.available + self.syncs
        self.wanted = min(count, pending) if count else pending

    def publish(self, variables: Variables) -> None:
        variables.values |= {
            b"PIPELINE_COMMAND_COUNT": b"%d" % self.queued,
            b"PIPELINE_RESULT_COUNT": b"%d" % self.available,
            b"PIPELINE_SYNC_COUNT": b"%d" % self.syncs,
        }
