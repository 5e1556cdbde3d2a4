import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from symbiote.config.calendars import CalendarSettings
from symbiote.config.proxy import Proxies
from symbiote.config.settings import Settings
from symbiote.core.errors import Invalid
from symbiote.core.tools import ToolError
from symbiote.testing import call
from symbiote.tools.calendar import caldav, reading, writing
from symbiote.tools.calendar.account import Account
from symbiote.tools.calendar.service import Calendars
from tests.calendar.servers import PASSWORD, USER, radicale, vcalendar, vevent
from tests.running import eventually
from tests.website import website

ZONE = ZoneInfo("Europe/Berlin")
START, END = datetime(2027, 3, 22, tzinfo=ZONE), datetime(2027, 4, 12, tzinfo=ZONE)
WEEKLY = "DTSTART;TZID=Europe/Berlin:20270325T190000", "DURATION:PT1H", "RRULE:FREQ=WEEKLY;COUNT=3"
CHOIR = vevent("choir", *WEEKLY, "SUMMARY:Choir", "X-KEPT:yes")


@pytest.fixture
def server(tmp_path):
    with radicale(tmp_path / "radicale") as server:
        yield server


def listed(text):
    notes = []
    return sorted(each["when"] for each in reading.occurrences(text, START, END, ZONE, notes)), notes


def test_odd_events_are_read_and_broken_ones_hide_nothing():
    text = vcalendar(
        vevent("a", "DTSTART;VALUE=DATE:20270402", "DTEND;VALUE=DATE:20270405"),
        vevent("b", "DTSTART;TZID=Eastern Standard Time:20270323T090000"),
        vevent("c", "DTSTART:soon"),
        vevent("long ago", "DTSTART;VALUE=DATE:20200101"),
        vevent("lasting", "DTSTART;VALUE=DATE:20270301", "DURATION:P22D"),
        vevent("d", "DTSTART:20200101T000000Z", "RRULE:FREQ=SECONDLY"),
        vevent("e", "DTSTART:20270324T080000", "STATUS:CANCELLED"),
        vevent("f", "DTSTART;TZID=Europe/Berlin:20270322T080000", "RRULE:FREQ=WEEKLY;UNTIL=20270329"),
    )
    times, notes = listed(text)
    lasting = "Mon 2027-03-01 to Mon 2027-03-22, all day"
    mondays = ["Mon 2027-03-22 08:00", "Mon 2027-03-29 08:00"]
    assert times == ["Fri 2027-04-02 to Sun 2027-04-04, all day", lasting, *mondays, "Tue 2027-03-23 14:00"]
    assert len(notes) == 2


def test_a_series_moves_with_its_exceptions():
    text = writing.removed(vcalendar(CHOIR), "2027-04-01T19:00+02:00", ZONE)
    text = writing.changed(text, "2027-04-08T19:00+02:00", False, {"start": "2027-04-09T10:00"}, ZONE)
    text = writing.changed(text, "2027-03-25T19:00+01:00", True, {"start": "2027-03-25T20:00"}, ZONE)
    assert listed(text) == (["Fri 2027-04-09 10:00 to 11:00", "Thu 2027-03-25 20:00 to 21:00"], [])
    assert "X-KEPT:yes" in text


async def test_a_repeated_add_makes_one_event_and_a_stale_write_fails(server):
    account = Account("home", CalendarSettings(**server.entry()), Proxies({}))
    (calendar,) = await account.calendars()
    text = writing.new("once", {"title": "Once", "start": "2027-06-01"}, ZONE)
    for _ in range(2):
        await caldav.create(account.server, calendar.url, "once", text)
    (old,) = await account.resources(calendar, datetime(2027, 5, 30), datetime(2027, 6, 3))
    server.put("once", vevent("once", "DTSTART;VALUE=DATE:20270601", "SUMMARY:Edited"))
    with pytest.raises(ToolError, match="meanwhile"):
        await caldav.replace(account.server, old, None)


def test_from_init_to_an_approved_change(daemon, model, server):
    server.put("choir", CHOIR)
    done = daemon.run("init", "--calendar", "home", input=f"{server.url}\n{USER}\n{PASSWORD}\ny\n")
    assert done.returncode == 0, done.stderr
    written = json.loads((daemon.home / "symbiote.json").read_text())["calendars"]
    with website("127.0.0.1") as site, website("127.0.0.1") as other:
        feed = vcalendar(vevent("x", "DTSTART:20270401T080000Z", "SUMMARY:Café"))
        site.pages |= {"/k3y4471k3y4471k3y.ics": feed.encode("utf-8-sig"), "/away.ics": (other.url,)}
        links = {"work": {"url": f"{site.url}/k3y4471k3y4471k3y.ics"}, "away": {"url": f"{site.url}/away.ics"}}
        daemon.configure(timezone="Europe/Berlin", calendars=written | links).start()
        model.on(
            "#plan",
            call("calendar_events", start="2027-04-01", end="2027-04-01"),
            call("calendar_add", title="Lunch", start="2027-04-01T12:00", repeat="FREQ=DAILY;UNTIL=20270402"),
            call("calendar_change", title="Choir", start="2027-04-01T19:00", newStart="2027-04-01T20:00"),
            "Done.",
        )
        daemon.post("#plan")
        asked = eventually(lambda: "Choir" in (text := daemon.http.get("approvals").text) and text)
        assert "(2027-04-01 19:00) in your calendar" in asked
        assert "SUMMARY:Lunch" in server.text() and "T200000" not in server.text()
        daemon.post("yes")
        eventually(lambda: "20270401T200000" in server.text())
        checks = json.loads(daemon.run("doctor", "--json").stdout)["checks"]
        assert [each["level"] for each in checks if each["check"] == "calendars"] == ["ok", "ok", "wrong"]
    assert daemon.files_with("Thu 2027-04-01 19:00 to 20:00: Choir") and daemon.files_with("2027-04-01 10:00: Caf")
    assert daemon.files_with("away could not be read") and not other.asked
    assert not daemon.files_with("k3y4471") and not daemon.files_with(PASSWORD)


async def test_an_occurrence_and_then_its_series_are_removed_from_one_of_two_calendars(server):
    server.create("club")
    server.put("chess", vevent("chess", *WEEKLY, "SUMMARY:Chess"), calendar="club")
    calendars = Calendars(Settings(timezone=ZONE.key, calendars={"dav": server.entry(f"/{USER}/")}), Proxies({}))
    with pytest.raises(ToolError, match="dav/club, dav/home"):
        await calendars.add(None, "x", {"title": "x", "start": "2027-04-01"})
    await calendars.remove(await calendars.find("chess", datetime(2027, 4, 1, 19), "dav/club", None), series=False)
    first, last = (await calendars.between(START, END, "dav/club")).events
    assert (first.when, last.when) == ("Thu 2027-03-25 19:00 to 20:00", "Thu 2027-04-08 19:00 to 20:00")
    await calendars.remove(last, series=True)
    assert "Chess" not in server.text("club")


async def test_a_costly_rule_is_given_up_and_a_link_is_read_only():
    minutes = ",".join(map(str, range(60)))
    costly = vevent("a", "DTSTART:19800101T000000Z", f"RRULE:FREQ=HOURLY;BYMINUTE={minutes};BYSECOND={minutes}")
    with website("127.0.0.1") as site:
        site.pages["/feed"] = vcalendar(costly, CHOIR).encode()
        calendars = Calendars(Settings(timezone=ZONE.key, calendars={"a": {"url": f"{site.url}/feed"}}), Proxies({}))
        listing = await calendars.between(START, END)
    assert len(listing.events) == 3 and "too long" in listing.notes[0]
    with pytest.raises(ToolError, match="read-only"):
        await calendars.add(None, "x", {"title": "x", "start": "2027-04-01"})


def test_an_event_with_attendees_is_left_alone():
    with pytest.raises(Invalid, match="attendees"):
        writing.removed(vcalendar(vevent("a", *WEEKLY, "ATTENDEE:mailto:guest@example.org")), "", ZONE)


def test_an_invitation_counts_as_declined_only_if_the_owner_declined_it():
    def invitation(uid, *declining):
        guests = [f"ATTENDEE;PARTSTAT=DECLINED:MAILTO:{each}" for each in declining]
        return vevent(uid, "DTSTART:20270324T080000", *guests)

    text = vcalendar(
        "X-WR-CALNAME:me@gmail.test",
        invitation("login", "ana@example.org", "Me@Example.org"),
        invitation("name", "me@gmail.test"),
        invitation("another", "ana@example.org"),
        invitation("nobody"),
    )
    found = reading.occurrences(text, START, END, ZONE, [], ["me@example.org"])
    assert {each["uid"]: each["declined"] for each in found} == {
        "login": True,
        "name": True,
        "another": False,
        "nobody": False,
    }
