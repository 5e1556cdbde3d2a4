from symbiote.core import signing


def test_equal_requests_signed_in_one_millisecond_are_no_replay(monkeypatch):
    monkeypatch.setattr(signing, "now_ms", lambda: 1_000_000)
    stamp, verifier = signing.Stamps(), signing.Verifier(signing.now_ms)
    for now in stamp(), stamp(), stamp():
        verifier.check("secret", str(now), signing.sign("secret", now, b"describe"), b"describe")
    assert len(verifier.used) == 3
    monkeypatch.setattr(signing, "now_ms", lambda: 5)
    assert stamp() == 5  # The clock was set back.
