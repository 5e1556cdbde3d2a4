import re

from playwright.sync_api import expect

from tests.web.console import PHONE

KINDS = [
    ("Once", {"Date and time": "2090-05-17T09:00"}, "Once"),
    ("In a while", {"Minutes from now": "90"}, "Once"),
    ("Monthly", {"Day of the month": "31"}, "Monthly on day 31 at 09:00"),
    ("Days apart", {"Days between runs": "3"}, "Every 3 days at 09:00"),
    ("Minutes apart", {"Minutes between runs": "120"}, "Every 2 hours"),
    ("Cron", {"Cron line": "0 7 1 * *"}, "Cron 0 7 1 * *"),
    ("Weekly", {}, "Weekdays at 09:00"),
    ("Daily", {"Time of day": "18:45"}, "Every day at 18:45"),
]


def save(page):
    page.get_by_role("button", name="Save").press("Enter")
    expect(page.locator("dialog")).to_have_count(0)


def test_a_task_through_every_kind_of_schedule(console, daemon):
    console.expected.append("400")
    page = console.open(daemon.configure(timezone="Asia/Tokyo").start(), "schedule")
    expect(page.get_by_text("No tasks yet")).to_be_visible()
    console.fits("schedule-empty")
    console.tab_to(page.get_by_role("button", name="New task")).press("Enter")
    page.keyboard.type("Plants")
    console.tab_to(page.get_by_label("Words", exact=True)).type("Water the <b>ferns</b>")
    page.get_by_label("When").select_option(label="Cron")
    page.get_by_role("textbox", name="Cron line").fill("often")
    expect(page.get_by_text("should have five fields")).to_be_visible()
    page.get_by_label("When").select_option(label="Weekly")
    expect(page.get_by_role("list", name="Next runs").get_by_role("listitem")).to_have_text([re.compile("9:00")] * 3)
    console.check("schedule-form")
    save(page)
    task = page.get_by_role("listitem").filter(has_text="Water the <b>ferns</b>")
    for kind, fields, words in KINDS:
        task.get_by_role("button", name="Edit").press("Enter")
        page.get_by_label("When").select_option(label=kind)
        for label, value in fields.items():
            page.get_by_label(label, exact=True).fill(value)
        before = task.get_attribute("data-state")
        save(page)
        expect(task).not_to_have_attribute("data-state", before)
        expect(task).to_contain_text(words)
    expect(task).to_contain_text(re.compile(r"Next .*6:45.PM"))
    assert daemon.http.get("tasks").json()["tasks"][0]["nextRun"].endswith("T18:45:00+09:00")

    daemon.http.post("tasks", json={"name": "Briefing", "prompt": "Sum up the news.", "time": "07:30", "paused": True})
    console.tab_to(task.get_by_role("button", name="Pause")).press("Enter")
    expect(task.get_by_role("button", name="Resume")).to_be_focused()
    page.keyboard.press("Enter")
    expect(task).to_contain_text("Next")
    task.get_by_role("button", name="Run now").click()
    expect(task).to_contain_text("Delivered")
    console.check("schedule-tasks")
    task.get_by_role("button", name="History").click()
    expect(page.get_by_role("list", name="Runs")).to_contain_text("Delivered")
    console.fits("schedule-history")
    page.get_by_role("button", name="Close").click()
    task.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(task).to_have_count(0)
    assert [each["name"] for each in daemon.http.get("tasks").json()["tasks"]] == ["Briefing"]


@PHONE
def test_heartbeat_rhythm_rules_and_history(console, agent, model):
    model.on("Search your memory", "HEARTBEAT_OK")
    page = console.open(agent, "schedule/heartbeat")
    console.tab_to(page.get_by_role("button", name="Run now")).press("Enter")
    expect(page.get_by_text("there is nothing to do")).to_be_visible()
    page.get_by_role("button", name="Change rhythm").click()
    page.get_by_label("Minutes between heartbeats").fill("45")
    page.get_by_label("Slow down").uncheck()
    save(page)
    expect(page.get_by_text("Every 45 minutes")).to_be_visible()

    page.get_by_role("button", name="New rule").click()
    page.get_by_label("Start from").select_option("check-in")
    page.get_by_label("Sun", exact=True).uncheck()
    console.check("schedule-rule")
    save(page)
    rule = page.get_by_role("list", name="Rules").get_by_role("listitem")
    expect(rule).to_contain_text("Fri, Sat, 12:00 to 18:00 · Every 12 hours · 30% chance")
    rule.get_by_role("button", name="Run now").click()
    expect(page.get_by_role("list", name="Runs")).to_contain_text("Nothing to say")
    console.check("schedule-heartbeat")
    rule.get_by_role("button", name="Pause").click()
    expect(rule).to_contain_text("Paused")
    rule.get_by_role("button", name="Edit").click()
    page.get_by_role("textbox", name="Name").fill("Nudge")
    save(page)
    expect(rule).to_contain_text("NudgePaused")
    rule.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No rules yet")).to_be_visible()
    assert agent.http.get("heartbeat/rules").json() == {"rules": []}
