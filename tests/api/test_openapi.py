import re

from openapi_schema_validator import OAS31Validator
from openapi_spec_validator import validate

from symbiote.api.description import document
from symbiote.api.server import ALL_ROUTES, make_app
from symbiote.testing import call
from tests.running import eventually

NEED_A_PHONE_OR_A_FIRST_RUN = {
    ("GET", "/api/v1/channels/{name}/link"),
    ("POST", "/api/v1/channels/{name}/link"),
    ("GET", "/api/v1/channels/{name}/groups"),
    ("POST", "/api/v1/setup"),
}


def operations(whole):
    return {
        (method.upper(), path): each for path, methods in whole["paths"].items() for method, each in methods.items()
    }


def test_the_document_and_the_routes_agree(agent):
    whole = agent.http.get("openapi.json").json()
    validate(whole)
    assert agent.http.get(f"{agent.url}/openapi.json").json() == whole
    routes = {(each.method, each.resource.canonical) for each in make_app({}).router.routes()}
    assert set(operations(whole)) == {each for each in routes if each[0] not in ("HEAD", "OPTIONS")}

    nobody, guest = agent.client(None), agent.guest("gus")
    for (method, path), operation in operations(whole).items():
        assert operation["summary"], f"{method} {path} needs a docstring"
        url = agent.url + re.sub(r"{\w+}", "x.y", path)
        if "security" not in operation:
            assert nobody.request(method, url).status_code == 401, url
        if operation.get("x-owner-only"):
            assert guest.request(method, url).status_code == 403, url

    for query, cause in ("", "q is missing"), ("q=a&k=0", "k: "), ("q=a&mode=odd", "mode: "):
        refused = agent.http.get(f"memory/search?{query}")
        assert refused.status_code == 400 and refused.json()["error"].startswith(cause)
    assert agent.http.get("memory/search?q=&mode=&groups=&unknown=1").status_code == 200


def test_parameters_are_described_with_their_limits():
    parameters = document(ALL_ROUTES)["paths"]["/api/v1/memory/search"]["get"]["parameters"]
    search = {each["name"]: each["schema"] for each in parameters}
    assert search["k"] == {"type": "integer", "minimum": 1, "maximum": 1000, "default": 10}
    assert "archival" in search["source"]["enum"]
    assert [each["name"] for each in parameters if each["required"]] == ["q"]


def test_real_answers_have_the_described_shapes(agent, model):
    whole, checked = agent.http.get("openapi.json").json(), set()
    for schema in whole["components"]["schemas"].values():
        schema.setdefault("additionalProperties", False)  # so that a key which is not described is found

    def check(method, path, key="", status=200, **options):
        path = path if path.startswith("/") else f"/api/v1/{path}"
        response = agent.http.request(method, agent.url + re.sub(r"{\w+}", key, path), **options)
        assert response.status_code == status, response.text
        responses = operations(whole)[method, path]["responses"]
        described = responses[str(status) if response.is_success else "default"]
        schema = described["content"]["application/json"]["schema"] | {"components": whole["components"]}
        OAS31Validator(schema).validate(response.json())
        checked.add((method, path))
        return response.json()

    model.on("#steer", call("write", path="SOUL.md", content="x"), "Changed.")
    check("POST", "chat", json={"text": "Ada met Grace in Paris."})
    check("POST", "chat", status=202, json={"text": "again", "sessionId": "other", "wait": False})
    check("POST", "chat", status=400, json={})
    check("POST", "/v1/chat/completions", json={"messages": [{"role": "user", "content": "hello"}]})
    check("GET", "/v1/models/{id}", "symbiote")
    check("GET", "/v1/models/{id}", "nobody", status=404)
    check("POST", "ask", json={"text": "#steer"})
    check("POST", "tokens", json={"user": "sam", "expiresIn": 600})
    assert {"name": "discord", "title": "Discord"} in check("GET", "channels")["channels"]
    assert check("POST", "people", status=400, json={"channel": "discord", "id": "sam"})["error"]
    check("POST", "people", json={"channel": "discord", "id": "7", "as": "sam"})
    task = check("POST", "tasks", json={"text": "Stretch.", "cron": "0 9 * * *"})["id"]
    check("POST", "tasks/preview", json={"cron": "0 9 * * *"})
    check("POST", "tasks/{id}/run", task)
    check("PUT", "tasks/{id}", task, json=check("GET", "tasks/{id}", task))
    hook = check("POST", "hooks", json={"name": "builds", "prompt": "Say what failed."})
    check("GET", "hooks/{id}", hook["id"])
    rule = check("POST", "heartbeat/rules", json={"name": "Look", "prompt": "Look around."})
    check("PUT", "heartbeat/rules/{id}", rule["id"], json=rule)
    check("PUT", "heartbeat/config", json={"everyMinutes": 45})
    check("POST", "heartbeat/trigger", json={"rule": rule["id"]})
    check("POST", "rooms", json={"name": "den"})
    check("PUT", "rooms/{name}", "den", json={"description": "Quiet."})
    check("POST", "rooms/{name}/messages", "den", json={"text": "A note."})
    assert check("GET", "rooms/{name}", "den")["threads"] and check("GET", "rooms/{name}/messages", "den")["messages"]
    first, second = (check("POST", "memory", json={"text": text})["id"] for text in ("A heron.", "An egret."))
    assert check("GET", "memory/search", params={"q": "heron"})["results"]
    check("POST", "memory/import", params={"name": "a.jsonl"}, content=b'{"text": "We saw Ada and Grace."}')
    check("POST", "memory/lookup", json={"ids": [first]})
    check("POST", "memory/{id}/feedback", first, json={"helpful": True})
    check("GET", "graph/rag", params={"q": "Grace"})
    check("POST", "chat", json={"text": "I am allergic to peanuts.", "sessionId": "other"})
    fact = eventually(lambda: check("GET", "memory/facts")["facts"])[0]["id"]
    fact = check("PUT", "memory/facts/{id}", fact, json={"text": "I am allergic to walnuts."})["id"]
    check("DELETE", "memory/facts/{id}", fact)
    check("POST", "memory/facts", json={"text": "I cycle to work."})
    check("GET", "usage/today")
    check("PUT", "blocks/{name}", "human", json={"text": "Likes birds."})
    check("PUT", "persona/{name}", "USER.md", json={"text": check("GET", "persona/{name}", "USER.md")["text"]})
    check("PUT", "sessions/{id}", "main", json={"title": "Mine"})
    check("GET", "sessions/{id}/export", "main", params={"format": "json"})
    check("GET", "sessions/{id}/messages", "main")
    check("GET", "sessions/{id}/timeline", "main")
    model.on("#write", call("write", path="a.txt", content="x"), "Written.")
    check("POST", "chat", json={"text": "#write", "sessionId": "files"})
    check("GET", "checkpoints/{id}", str(check("POST", "undo", json={})["checkpoint"]))

    described = {
        route
        for route, operation in operations(whole).items()
        if "application/json" in operation["responses"].get("200", {}).get("content", ())
    }
    for method, path in sorted(described - checked - NEED_A_PHONE_OR_A_FIRST_RUN):
        if method == "GET":
            check(method, path)

    check("POST", "approvals/{id}", check("GET", "approvals")["approvals"][0]["id"], json={"approve": False})
    check("POST", "mcp/login", status=404, json={"name": "none"})
    check("POST", "mcp/reconnect", status=404, json={"name": "none"})
    check("DELETE", "permits/{id}", "none", status=404)
    check("DELETE", "memory/{id}", first)
    check("POST", "memory/forget", json={"ids": [second]})
    check("POST", "memory/consolidate")
    check("DELETE", "memory/imports/{id}", check("GET", "memory/imports")["imports"][0]["id"])
    check("DELETE", "tokens/{id}", check("GET", "tokens")["tokens"][0]["id"])
    check("DELETE", "people/{key}", "discord:7")
    check("DELETE", "tasks/{id}", task)
    check("POST", "mail/rules", status=400, json={"prompt": "Sum it up."})
    check("POST", "mail/rules/check")
    check("DELETE", "mail/rules/{id}", "none", status=404)
    check("DELETE", "heartbeat/rules/{id}", rule["id"])
    check("DELETE", "rooms/{name}", "den")
    check("DELETE", "hooks/{id}", hook["id"])
    check("DELETE", "sessions/{id}", "other")
    check("POST", "login", json={"token": check("POST", "tokens", json={"user": "ida"})["token"]})
    check("PATCH", "settings", json={"name": "Marvin"})
    check("POST", "settings/key", json={"key": "budget.dailyUsd", "value": "5"})
    check("POST", "settings/env", json={"name": "SOME_TOKEN", "value": "some-long-value"})
    check("POST", "connections/mail", status=404)
    check("POST", "connections/calendars/{name}", "none", status=404)
    check("POST", "notices/seen", json={"ids": ["none"]})
    check("PUT", "push", status=400, json={"endpoint": "none", "p256dh": "", "auth": ""})
    check("DELETE", "push")
    check("POST", "logout")
    assert described - checked == NEED_A_PHONE_OR_A_FIRST_RUN
