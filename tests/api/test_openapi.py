import re
from pathlib import Path

from openapi_schema_validator import OAS31Validator
from openapi_spec_validator import validate

import symbiote.api
from symbiote.api.description.answers import SHAPES
from symbiote.api.description.document import document
from symbiote.api.server import make_app
from symbiote.testing import call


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

    nobody = agent.client(None)
    for number, ((method, path), operation) in enumerate(operations(whole).items()):
        assert operation["summary"], f"{method} {path} needs a docstring"
        url = agent.url + re.sub(r"{\w+}", "x.y", path)
        if "security" not in operation:
            assert nobody.request(method, url).status_code == 401, url
        if operation.get("x-owner-only"):
            assert agent.guest(f"guest{number}").request(method, url).status_code in (400, 403), url


def test_every_query_parameter_and_body_in_the_source_is_described():
    source = "".join(path.read_text(encoding="utf-8") for path in Path(symbiote.api.__file__).parent.glob("*.py"))
    whole = document()
    parameters = [each for operation in operations(whole).values() for each in operation.get("parameters", ())]
    read = re.findall(r'(?:query\.get\(|query\[|flag\(request, |choice\(request, )"(\w+)"', source)
    assert set(read) == {each["name"] for each in parameters if each["in"] == "query"}
    models = {each["title"] for each in whole["components"]["schemas"].values()}
    assert set(re.findall(r"body\(request, (\w+)\)", source)) <= models
    search = {each["name"]: each["schema"] for each in whole["paths"]["/api/v1/memory/search"]["get"]["parameters"]}
    assert search["k"] == {"type": "integer", "minimum": 1, "maximum": 1000}
    assert "archival" in search["source"]["enum"]


def test_real_answers_have_the_described_shapes(agent, model):
    whole, checked = agent.http.get("openapi.json").json(), set()

    def check(method, path, url=None, **options):
        response = agent.http.request(method, url or path, **options)
        responses = operations(whole)[method, f"/api/v1/{path}"]["responses"]
        described = responses[str(response.status_code) if response.is_success else "default"]
        schema = described["content"]["application/json"]["schema"] | {"components": whole["components"]}
        OAS31Validator(schema).validate(response.json())
        checked.add((method, path, response.status_code))
        return response.json()

    model.on("#steer", call("write", path="SOUL.md", content="x"), "Changed.")
    check("POST", "chat", json={"text": "hello"})
    check("POST", "chat", json={"text": "again", "wait": False})
    check("POST", "ask", json={"text": "#steer"})
    check("POST", "tokens", json={"user": "sam"})
    check("POST", "tasks", json={"text": "Stretch.", "cron": "0 9 * * *"})
    check("POST", "tasks/preview", json={"cron": "0 9 * * *"})
    first, second = (check("POST", "memory", json={"text": text})["id"] for text in ("A heron.", "An egret."))
    assert check("GET", "memory/search", params={"q": "heron"})["results"]
    check("DELETE", "memory/{id}", f"memory/{first}")
    check("POST", "memory/forget", json={"ids": [second]})
    check("GET", "sessions/{id}/messages", "sessions/main/messages")
    for path in "health", "sessions", "approvals", "tools", "usage", "tasks":
        assert next(iter(check("GET", path).values())), "an empty list would prove nothing"
    assert len(checked) == sum(map(len, SHAPES.values())) and all(each[2] < 300 for each in checked)
    assert check("POST", "chat", json={})["error"]
