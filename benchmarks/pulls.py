"""Machines that pull and watch, and reads beside heavy work. The client is bare sockets, so that it costs little."""

import asyncio
import re
import resource
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.fleets import dictionary, server_name
from benchmarks.measuring import timed
from tests.support.servers import Api

_CONNECTIONS = 16


def measure(run, watchers, seconds):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    figures = asyncio.run(_pulls(run, watchers, seconds))
    text = dictionary(run.fleet.variables).replace("Family 0", "Switches")
    upload = {"op": "update", "target": "model/root", "dictionaries": [{"name": "root.xml", "text": text}]}
    figures["reads_during_plan"] = _reads_during(run, lambda: run.api.change(upload, dry_run=True))
    figures["reads_during_export"] = _reads_during(run, run.export)
    return figures


async def _pulls(run, watchers, seconds):
    # A watcher that overrides the variable would rightly hear nothing.
    name = run.fleet.root_edits()[-1]
    reached = run.api.post(
        "/changes?limit=200000",
        json={"operations": [{"op": "set", "target": "variant/root", "values": {name: "next"}}], "dry_run": True},
    ).json()["plan"]["changed_servers"][:watchers]
    links = [await asyncio.open_connection("127.0.0.1", run.server.port, limit=2**20) for _ in reached]
    headers = f"Host: localhost\r\nAuthorization: Bearer {run.api.token}\r\n"
    requests = []
    for link, server in zip(links, reached, strict=True):
        _, head = await _ask(link, f"GET /api/v1/servers/{server}/values HTTP/1.1\r\n{headers}\r\n")
        etag = re.search(r"etag: (.*)\r", head)[1]
        requests.append(
            f"GET /api/v1/servers/{server}/values?wait=WAIT HTTP/1.1\r\n{headers}If-None-Match: {etag}\r\n\r\n"
        )
    figures = {
        "empty_rate": await _rate(links, [f"GET /healthz HTTP/1.1\r\n{headers}\r\n"], 200, seconds),
        "unchanged_rate": await _rate(links, [each.replace("?wait=WAIT", "") for each in requests], 304, seconds),
    }
    waiting = asyncio.gather(
        *(_ask(link, each.replace("WAIT", "120")) for link, each in zip(links, requests, strict=True))
    )
    await asyncio.sleep(0)
    await asyncio.to_thread(run.idle, 1)
    started = time.perf_counter()
    await asyncio.to_thread(run.set, name, target="variant/root")
    assert all(status == 200 for status, _ in await waiting)
    figures |= {"watchers": len(links), "watchers_seconds": time.perf_counter() - started}
    for _, writer in links:
        writer.close()
    return figures


async def _ask(link, request):
    reader, writer = link
    writer.write(request.encode())
    head = (await reader.readuntil(b"\r\n\r\n")).decode()
    if length := re.search(r"content-length: (\d+)", head):
        await reader.readexactly(int(length[1]))
    return int(head[9:12]), head


async def _rate(links, requests, expected, seconds):
    deadline, count = time.perf_counter() + seconds, 0

    async def keep_asking(link):
        nonlocal count
        while time.perf_counter() < deadline:
            count += 1
            assert (await _ask(link, requests[count % len(requests)]))[0] == expected

    await asyncio.gather(*map(keep_asking, links[:_CONNECTIONS]))
    return count / seconds


def _reads_during(run, work):
    run.idle()
    latencies = []
    with ThreadPoolExecutor(1) as pool, Api(run.server.url, run.api.token) as reader:
        heavy = pool.submit(timed, work)
        while not latencies or not heavy.done():
            latencies.append(timed(reader.values, server_name(len(latencies) % run.fleet.size)))
    return {
        "work": heavy.result(),
        "reads": len(latencies),
        "median": statistics.median(latencies),
        "worst": max(latencies),
    }
