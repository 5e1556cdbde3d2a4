"""The edges of the calendar, and what is refused."""

from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symbiote.core.errors import Invalid
from symbiote.core.schedule import When
from symbiote.schedule.local import iso, read_moment
from symbiote.schedule.when import changed, checked, next_run, zone_of

BERLIN = ZoneInfo("Europe/Berlin")
NOW = read_moment("2030-01-07T12:00", BERLIN, "now")


@pytest.mark.parametrize(
    ("when", "after", "runs"),
    [
        (When(time="02:30"), "2030-03-31", "03-31T03:00+02:00 04-01T02:30+02:00"),
        (When(time="02:30"), "2030-10-27", "10-27T02:30+02:00 10-28T02:30+01:00"),
        (When(cron="*/20 2 * * *"), "2030-03-31", "03-31T03:00+02:00 04-01T02:00+02:00"),
        (When(cron="30 2 * * *"), "2030-10-27T02:10+01:00", "10-28T02:30+01:00"),
        (When(every_minutes=60), "2030-10-27T01:30", "10-27T02:30+02:00 10-27T02:30+01:00"),
        (When(time="02:15", timezone="Australia/Lord_Howe"), "2030-10-06", "10-06T02:30+11:00 10-07T02:15+11:00"),
        (When(time="09:00", timezone="Pacific/Apia"), "2011-12-29T10:00", "12-31T00:00+14:00 12-31T09:00+14:00"),
        (When(at="2030-03-31T02:30", every_days=2), "2030-03-01", "03-31T03:00+02:00 04-02T02:30+02:00"),
        (When(time="9pm", day_of_month=31), "2032-02-01", "02-29T21:00+01:00 03-31T21:00+02:00 04-30T21:00+02:00"),
        (When(time="12 a.m.", days=("Weekend",)), "2030-01-07", "01-12T00:00+01:00 01-13T00:00+01:00"),
        (When(time="09:00"), "2030-01-07T09:00", "01-08T09:00+01:00"),
        (When(cron="0 9 * * *"), "2030-01-07T08:59:59.9999", "01-07T09:00+01:00"),
        (When(cron="0 9-9 * * mon-MON"), "2030-01-07", "01-07T09:00+01:00 01-14T09:00+01:00"),
        (When(cron="0 1-11/10 * * *"), "2030-01-07", "01-07T01:00+01:00 01-07T11:00+01:00"),
        (When(cron="0 0 29 2 *"), "2096-03-01", "02-29T00:00+01:00"),
        (When(cron="@weekly"), "2030-01-07", "01-13T00:00+01:00"),
        (When(at="2030-01-07t09:00z"), "2030-01-07", "01-07T10:00+01:00"),
        (When(in_minutes=1e-8), "2030-01-07", "01-07T00:00+01:00"),
    ],
)
def test_runs(when, after, runs):
    zone = zone_of(when, BERLIN)
    due = read_moment(after, zone, "after")
    when = checked(when, due, BERLIN)
    for run in runs.split():
        due = next_run(when, due, BERLIN)
        assert iso(due, zone)[5:16] + iso(due, zone)[19:] == run


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        (When(), "Say when"),
        (When(at="2029-01-01T09:00"), "in the past"),
        (When(at="2030-02-30T09:00"), "not a date.*day"),
        (When(at="9999-12-31T23:59"), "year is out of range"),
        (When(at="9" * 1_000_000), "not a date"),
        (When(at="2031-01-01", cron="* * * * *"), "do not go together"),
        (When(time="09:00", every_minutes=5), "do not go together"),
        (When(time="09:00", days=()), "never come"),
        (When(time="09:00", days=("s",)), "not a day"),
        (When(time="09:00", day_of_month=32), "1 to 31"),
        (When(days=("mon",)), "needs time"),
        (When(cron=""), "empty"),
        (When(cron="61 * * * *"), "out of range"),
        (When(cron="0 0 30 2 *"), "never"),
        (When(cron="0 0 # * *"), "cannot be read"),
        (When(cron="R * * * *"), "not supported"),
        *((When(cron=line), "five fields") for line in ("* * * * * *", "@reboot", "1," * 500_000 + "1 * * * *")),
        *((When(cron=line), "not valid") for line in ("*/0 * * * *", "0-99999999999 * * * *", "² * * * *")),
        *((When(time=time), "not a time of day") for time in ("24:00", "13pm", "9:60", "9" + " " * 1_000_000 + "x")),
        *((When(every_minutes=n), "from 1 to") for n in (0, -1, 10**400)),
        *((When(in_minutes=n), "above 0") for n in (0, -1, 1e300, float("nan"), float("inf"))),
        *(
            (When(time="09:00", timezone=name), "not a time zone")
            for name in ("Mars/Olympus", "Europe", "../UTC", "zone.tab", "\0", "__init__/x", "a/" * 5000 + "a")
        ),
    ],
)
def test_a_refusal_names_its_cause_briefly(when, cause):
    with pytest.raises(Invalid, match=cause) as refusal:
        checked(when, NOW, BERLIN)
    assert len(str(refusal.value)) < 400


def maybe(*values):
    return st.one_of(st.none(), st.sampled_from([None] * len(values) + list(values)))


@settings(max_examples=400)
@given(
    st.builds(
        When,
        at=maybe("", "1971-01-01", "2030-03-31T02:30", "8999-12-31T23:59-23:59"),
        in_minutes=maybe(1e-9, 5_270_400),
        cron=maybe("", " ", "0 0 L * *", "0 0 1 * 1#5"),
        time=maybe("", "0", "23:59"),
        days=maybe((), ("sun",)),
        day_of_month=maybe(31),
        every_days=maybe(1, 3660),
        every_minutes=maybe(1, 5_270_400),
        timezone=maybe("", "Etc/GMT+12", "America/Argentina/Ushuaia"),
    )
)
def test_any_mixture_is_refused_or_has_a_run_to_come(when):
    try:
        stored = checked(when, NOW, BERLIN)
    except Invalid:
        return
    assert next_run(stored, NOW, BERLIN) > NOW
    assert checked(stored, NOW, BERLIN) == stored


def test_a_change_keeps_the_zone_and_the_time_of_day():
    old = When(time="09:00", days=("mon",), timezone="Asia/Tokyo")
    assert changed(old, When()) == old
    assert changed(old, When(time="10:00")) == When(time="10:00", days=("mon",), timezone="Asia/Tokyo")
    assert changed(old, When(day_of_month=1)) == When(time="09:00", day_of_month=1, timezone="Asia/Tokyo")
    assert changed(old, When(cron="@daily", timezone="")) == When(cron="@daily")
