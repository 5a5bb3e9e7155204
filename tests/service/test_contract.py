"""A real `serve` against its own OpenAPI document."""

import subprocess
import sys

from tests.desk import case
from tests.service.rig import PATIENCE, bearer, open_case


def test_every_route_refuses_a_missing_or_wrong_token(serve, token):
    secret = token("--operator")
    with serve().client() as client:
        paths = client.get("/openapi.json", headers=bearer(secret)).json()["paths"]
        routes = [(method, path) for path, methods in paths.items() for method in methods]
        assert {("get", "/healthz"), ("get", "/metrics"), ("post", "/predictions")} < set(routes)
        wrong = [
            bearer(secret[:-1]),
            {"Authorization": f"Basic {secret}"},
            {"Authorization": b"\xff"},
        ]
        for method, path in [*routes, ("get", "/openapi.json"), ("delete", "/no-such-route")]:
            for headers in [{}, *wrong]:
                reply = client.request(method, path, headers=headers)
                assert reply.status_code == 401, (method, path, headers)
                assert reply.headers["WWW-Authenticate"] == "Bearer"


def test_schemathesis_finds_no_5xx_and_no_undocumented_reply(db, desk, serve, token):
    desk.facts({"2025-03-14": 101})
    desk.sync(open_case("OIL-001"), case("SETTLED"), {"id": "LPR", "calibration_event": "a cut?"})
    secret, server = token("--operator"), serve()
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    found = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
            *("--header", f"Authorization: Bearer {secret}", "--checks", checks),
            *("--phases", "examples,fuzzing", "--max-examples", "12", "--seed", "1"),
            *("--max-redirects", "0", "--suppress-health-check", "all", "--no-color"),
        ],
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert found.returncode == 0, found.stdout + found.stderr
    assert server.logged("request", route="/predictions", status=200)
    desk.run("verify")
