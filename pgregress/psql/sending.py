"""Puts a request on the wire, in the protocol that it asks for."""

from pgregress.psql.request import Request, Send
from pgregress.psql.session import Session
from pgregress.wire.errors import QueryError

_QUERY = Send.QUERY


def send(session: Session, request: Request, sql: bytes) -> bool:
    """False if it failed; the reason has been printed."""
    connection = session.connection
    try:
        if request.send is _QUERY and not connection.pg.pipeline_status:
            connection.call(connection.pg.send_query, sql)
            return True
        return _send_statement(session, request, sql) or _steer_pipeline(session, request)
    except QueryError as error:
        session.report(error)
        return False
    finally:
        if connection.pg.pipeline_status:
            session.pipeline.publish(session.variables)


def _send_statement(session: Session, request: Request, sql: bytes) -> bool:
    """False if the request is about the pipeline itself."""
    call, pg = session.connection.call, session.connection.pg
    match request.send:
        case Send.QUERY | Send.BIND:
            call(pg.send_query_params, sql, request.parameters)
        case Send.BIND_NAMED:
            call(pg.send_query_prepared, request.statement, request.parameters)
        case Send.PARSE:
            call(pg.send_prepare, request.statement, sql)
        case Send.CLOSE:
            call(pg.send_close_prepared, request.statement)
        case _:
            return False
    if pg.pipeline_status:
        session.pipeline.queued += 1
    return True


def _steer_pipeline(session: Session, request: Request) -> bool:
    connection, pipeline = session.connection, session.pipeline
    match request.send:
        case Send.START_PIPELINE:
            connection.call(connection.pg.enter_pipeline_mode)
        case Send.SYNC | Send.END_PIPELINE:
            connection.queue_sync()
            pipeline.syncs += 1
            pipeline.release()
            if request.send is Send.END_PIPELINE:
                pipeline.want()
        case Send.FLUSH:
            connection.flush()
            raise connection.failure()  # psql takes libpq's "all sent" for a failure
        case Send.FLUSH_REQUEST:
            connection.call(connection.pg.send_flush_request)
            pipeline.release()
        case Send.GET_RESULTS:
            pipeline.want(request.result_count)
            if not pipeline.wanted:
                session.console.log(b"No pending results to get")
                raise connection.failure()
    return True
