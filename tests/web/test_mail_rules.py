from playwright.sync_api import expect

from tests.mail.servers import dovecot, letter
from tests.running import eventually
from tests.web.test_schedule import save


def test_the_briefing_and_a_mail_rule(console, daemon):
    with dovecot() as server:
        console.page.clock.install()
        page = console.open(daemon.configure(mail=server.settings()).start(), "schedule")
        page.get_by_role("button", name="Morning briefing").click()
        save(page)
        expect(page.get_by_role("list", name="Tasks")).to_contain_text("Every day at 07:30")
        assert daemon.http.get("tasks").json()["tasks"][0]["briefing"]

        page.get_by_role("link", name="Mail", exact=True).click()
        page.get_by_role("button", name="New mail rule").click()
        page.get_by_label("Prompt").fill("Sum it <b>up</b>.")
        page.get_by_label("Subject").fill("tyres")
        page.get_by_label("Wait until quiet hours end").uncheck()
        save(page)
        rule = page.get_by_role("list", name="Mail rules").get_by_role("listitem")
        expect(rule).to_contain_text("Sum it <b>up</b>.")
        server.deliver(letter("Tyres"))
        page.get_by_role("button", name="Look for mail now").click()
        eventually(lambda: daemon.http.get("mail/rules").json()["rules"][0]["runs"])
        console.skip(15)
        expect(rule).to_contain_text("Answered")
        console.check("schedule-mail")
        rule.get_by_role("button", name="Delete").click()
        page.get_by_role("dialog").get_by_role("button", name="Delete").click()
        expect(page.get_by_text("No mail rules yet")).to_be_visible()

        daemon.http.patch("settings", json={"mail": None}).raise_for_status()
        page.reload()
        expect(page.get_by_text("No mailbox is connected")).to_be_visible()
        console.fits("schedule-no-mailbox")
        page.get_by_role("link", name="Connect mail in Settings").click()
        expect(page.get_by_role("button", name="Connect Mail")).to_be_visible()
