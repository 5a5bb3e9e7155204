import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

import pytest

from calibration.answers import tasks
from tests.loopback import Reply, as_bytes

TASKS = (tasks.Forecast, tasks.Claims, tasks.Facts, tasks.Logic, tasks.SecondReview)
SERIES = """
- subject: [沪深300, CSI 300]
  indicator: [收盘价, close]
  unit: 点
  fact_source: {type: file, path: index.csv}
- subject: [US, 美国]
  indicator: [real GDP, 实际GDP]
  unit: USD billion
  fact_source: {type: file, path: gdp.csv, frequency: quarterly}
- {subject: US, indicator: rate, unit: "%", fact_source: {type: file, path: rate.csv}}
- subject: US
  indicator: CPI
  unit: "%"
  fact_source: {type: file, path: cpi.csv, frequency: monthly}
- subject: US
  indicator: survey
  unit: "%"
  never_revised: true
  fact_source: {type: file, path: cpi.csv, frequency: monthly}
"""
FACTS = {
    "series.yaml": SERIES,
    "index.csv": "date,value\n2025-02-28,3890.05\n2025-03-03,3888.47\n2025-03-04,3885.22\n",
    "rate.csv": "date,value\n2025-02-28,4.25\n",
    "cpi.csv": "date,value\n2025-01,-0.3\n",
    "gdp.csv": "date,value,published\n2024Q3,23300.0,2024-10-30\n2024Q3,23350.5,2024-12-19\n"
    "2024Q3,23400.3,2025-07-30\n2024Q4,23530.9,2025-03-10\n",
}


@pytest.fixture
def series():
    """A map of made-up series, in a folder of its own."""
    Path("facts").mkdir()
    for name, text in FACTS.items():
        Path("facts", name).write_text(text, encoding="utf-8")
    return "facts/series.yaml"


class _Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        system, user = (message["content"] for message in request["messages"])
        [task] = [task.__name__ for task in TASKS if task.instructions in system]
        server.asked.append({"task": task, "path": self.path, "headers": self.headers, **request})
        reply = server.replies[task]
        reply = reply(json.loads(user)) if callable(reply) else reply
        if not isinstance(reply, Reply):
            reply = Reply({"choices": [{"message": {"content": as_bytes(reply).decode()}}]})
        if reply.hang:
            server.stopped.wait()
            return
        body = as_bytes(reply.body)
        self.send_response_only(reply.status)
        for name, value in {"Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if reply.cut else body)


@pytest.fixture
def judge(monkeypatch, own_folder_and_settings):
    """A judge on loopback. `replies` holds, by task, what the model says, a whole `Reply`, or a
    function from the material to either. `asked` holds the requests."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Completions)
    server.replies = {"Claims": {"claims": []}, "Facts": {"points": []}, "Logic": {"arguments": []}}
    server.asked, server.stopped, server.key = [], Event(), "key-for-this-test"
    url = f"http://127.0.0.1:{server.server_port}/v1"
    settings = {"BASE_URL": url, "MODEL": "small", "API_KEY": server.key, "ATTEMPTS": "1"}
    for name, value in settings.items():
        monkeypatch.setenv(f"FINEVAL_JUDGE__{name}", value)
    Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    yield server
    server.stopped.set()
    server.shutdown()
    server.server_close()
