"""What the page does with hostile text, bad input and the wrong visitor."""

from playwright.sync_api import expect

from symbiote.testing import call
from tests.running import TOKEN
from tests.web.console import PHONE
from tests.web.test_chat import box, send
from tests.website import website

TRAP = "<img src=x onerror=window.ran=1>"
LOADED = "performance.getEntries().filter(each => 'decodedBodySize' in each).map(e => [e.name, e.decodedBodySize])"


@PHONE
def test_text_stays_text_and_bad_input_is_explained(agent, model, tmp_path, console):
    page = console.open(agent, "chat")
    log = page.get_by_role("log")
    expect(box(page)).to_be_visible()
    loaded = dict(page.evaluate(LOADED))
    assert 10_000 < sum(loaded.values()) < 100_000
    assert all(name.startswith(agent.url) for name in loaded)
    [cookie] = page.context.cookies()
    assert cookie["httpOnly"] and cookie["sameSite"] in ("Strict", "Lax")
    assert TOKEN not in page.url and not agent.files_with(TOKEN)

    with website("127.0.0.1") as site:
        text = f"{TRAP}<script>window.ran=1</script>\n\n![x]({site.url}/leak) [a](javascript:window.ran=1)"
        model.on("#trap", call("write", path="a.txt", content=TRAP), call("read", path="a.txt"), f"{text}\n\nThe end.")
        script = b"<svg xmlns='http://www.w3.org/2000/svg'><script>window.ran=1</script></svg>"
        kinds = {f"{TRAP}.html": "text/html", "drawing.svg": "image/svg+xml"}
        files = [{"name": name, "mimeType": kind, "buffer": script} for name, kind in kinds.items()]
        page.locator("input[type=file]").set_input_files(files)
        expect(page.locator(".composer")).to_contain_text(TRAP)
        send(page, f"{TRAP} #trap")
        expect(log.locator(".answer")).to_contain_text("The end.")
        assert page.locator("#view img[src=x], #view script, a[href^=javascript]").count() == 0
        expect(log.locator(".said a")).to_have_count(2)
        for link in log.locator(".said a").all():
            with page.expect_download():
                page.evaluate("address => { location = address }", link.get_attribute("href"))
        assert page.evaluate("window.ran") is None and not site.asked
    policy = page.request.get(agent.url).headers["content-security-policy"]
    assert "default-src 'self'" in policy and "unsafe" not in policy

    with (tmp_path / "film.mov").open("wb") as film:
        film.truncate(26 << 20)
    box(page).fill("keep these words")
    page.locator("input[type=file]").set_input_files(tmp_path / "film.mov")
    expect(page.get_by_text("film.mov is larger than 25 MB.")).to_be_visible()
    console.fits("chat-too-large")

    console.expected += ["401"]
    page.context.clear_cookies()
    box(page).press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("You are signed out")
    console.check("chat-signed-out")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(box(page)).to_have_value("keep these words")
    box(page).press("Enter")
    expect(log.locator(".bubble").last).to_have_text("keep these words")


@PHONE
def test_a_guest_sees_only_their_own_chat(agent, console):
    console.expected += ["404", "ERR_INCOMPLETE_CHUNKED_ENCODING"]  # The owner's link ends the guest's streams.
    agent.say("the owner's secret")
    token = agent.http.post("tokens", json={"user": "visitor", "role": "guest"}).json()["token"]
    page = console.open(agent, "memory", token)
    send(page, "hello from a guest")
    expect(page.get_by_role("log")).to_contain_text("Noted.")
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_count(0)
    console.check("chat-guest")
    page.goto(f"{agent.url}/#/chat/main")
    expect(page.get_by_text("There is no session main.")).to_be_visible()
    assert "secret" not in page.content()
    for path, status in (("files?path=SOUL.md", 403), ("sessions/main/events", 404), ("sessions/main/pictures/a", 404)):
        assert page.request.get(f"{agent.url}/api/v1/{path}").status == status
    page.get_by_role("link", name="Go to your chat").click()
    expect(page.get_by_role("log")).to_contain_text("hello from a guest")

    console.open(agent, f"chat/{agent.client(token).get('me').json()['mainSession']}")
    expect(page.get_by_text("This is a guest's chat.")).to_be_visible()
    expect(page.get_by_role("log")).to_contain_text("hello from a guest")
    expect(box(page)).to_have_count(0)
    console.fits("chat-read-only")
