from playwright.sync_api import expect

from symbiote.testing import call
from symbiote.testing.daemon import eventually


def test_a_webhook_is_made_used_and_revoked(console, agent, model):
    model.on("what failed", call("exec", command="curl --version", network=True), "Done.")
    page = console.open(agent, "schedule/webhooks")
    expect(page.get_by_text("No webhooks yet")).to_be_visible()
    page.get_by_role("button", name="New webhook").click()
    page.get_by_label("Name").fill("<b>Builds</b>")
    page.get_by_label("Prompt").fill("Say what failed.")
    page.get_by_role("button", name="Create").click()
    url = page.get_by_role("textbox", name="URL").input_value()
    console.check("webhook-url")
    sender = agent.client(None)
    assert sender.post(url, json={"status": "red"}).status_code == 202
    (held,) = eventually(lambda: agent.http.get("approvals").json()["approvals"])
    agent.http.post(f"approvals/{held['id']}", json={"approve": True, "scope": "task"})
    page.get_by_role("button", name="Done").click()

    hook = page.get_by_role("listitem").filter(has_text="<b>Builds</b>")
    expect(hook).to_contain_text("Answered")
    console.check("webhooks")
    hook.get_by_role("button", name="Take back").click()
    expect(hook).not_to_contain_text("Allowed")
    hook.get_by_role("button", name="History").click()
    expect(page.get_by_role("list", name="Runs").get_by_role("listitem")).to_have_count(1)
    page.get_by_role("button", name="Close").click()
    hook.get_by_role("button", name="Revoke").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("No webhooks yet")).to_be_visible()
    assert sender.post(url).status_code == 404
