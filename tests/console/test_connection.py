from playwright.sync_api import expect

from countersign.models import waiting
from tests.support.browser import Line, press
from tests.support.model import Stall, call

PORT_SURVEY = call("create_record", object="Deals", values={"Name": "Port survey"})


def test_a_reload_loses_neither_a_reply_nor_a_card(model, deals, crm):
    model.will(stall := Stall(then=["I will add **one** deal.", PORT_SURVEY], first="Thinking aloud"))
    deals.say("Add a deal")
    expect(deals.chat).to_contain_text("Thinking aloud")
    deals.page.reload()
    expect(deals.chat.get_by_role("button", name="Stop")).to_be_visible()
    stall.release()
    expect(deals.card).to_contain_text("Port survey")

    deals.page.reload()
    expect(deals.chat.locator(".markdown strong")).to_have_text("one")
    press(deals.card, "Approve")
    expect(deals.row("Port survey")).to_have_count(1)


def test_a_silent_model_is_shown_to_be_thinking_until_it_speaks(model, deals):
    silent, speaking = Stall(), Stall(first="Well")
    model.will(lambda *asked: waiting.report(5) or (silent(*asked) and speaking(*asked)))
    deals.say("How many deals?")
    expect(deals.chat).to_contain_text("Thinking…")
    silent.release()
    expect(deals.chat).to_contain_text("Well")
    expect(deals.chat).not_to_contain_text("Thinking…")
    speaking.release()
    expect(deals.chat).to_contain_text("Done.")


def test_it_reconnects_and_catches_up(model, console, crm):
    line = Line(console.page)
    console.open(crm.admin)
    model.will(stall := Stall(then=PORT_SURVEY, first="On it"), "It is added.", "Six deals.")
    console.say("Add a deal")
    expect(console.chat).to_contain_text("On it")
    reconnecting = console.chat.get_by_text("Reconnecting…")

    line.cut()
    expect(reconnecting).to_be_visible()
    stall.release()
    line.up = True
    expect(console.card).to_contain_text("Port survey")
    expect(reconnecting).to_be_hidden()

    line.cut()
    expect(reconnecting).to_be_visible()
    press(console.card, "Approve")
    expect(console.receipt).to_contain_text("Port survey")
    console.say("How many now?")
    line.up = True
    expect(console.chat).to_contain_text("Six deals.")
    expect(console.chat.locator(".said")).to_have_text(["Add a deal", "How many now?"])
    assert [deal["Name"] for deal in crm.admin.values("Deals")].count("Port survey") == 1


def test_a_run_is_stopped_and_its_conversation_found_again(model, deals, crm):
    model.will(call("list_objects"), stall := Stall(then=PORT_SURVEY))
    deals.say("Look around")
    expect(deals.chat.locator(".working")).to_contain_text("Objects")
    press(deals.chat, "Stop")
    expect(deals.chat).to_contain_text("Stopped")
    stall.release()

    press(deals.chat, "New conversation")
    expect(deals.chat.locator(".said")).to_have_count(0)
    press(deals.chat, "Conversations")
    deals.dialog.get_by_role("button", name="Look around").click()
    expect(deals.chat).to_contain_text("Stopped")
    assert crm.admin.get("/approvals")["items"] == []


def test_l7_a_message_that_cannot_arrive_is_kept_and_not_sent_for_ever(model, console, crm, configure):
    configure(MAX_MESSAGE_CHARACTERS=20_000)
    sent = []

    def drop_each_message(socket):
        def drop(frame):
            sent.append(frame)
            socket.close()

        socket.on_message(drop)

    console.page.route_web_socket("**/ws?*", drop_each_message)
    console.open(crm.admin)
    box = console.chat.locator("textarea")
    for message, why in [("a" * 20_001, "the limit is 20,000"), ("ع" * 18_000, "too large to send")]:
        console.say(message)
        expect(console.chat.get_by_role("alert")).to_contain_text(why)
        expect(box).to_have_value(message)
    assert sent == []

    console.say("Anyone there?")
    expect(console.chat.get_by_role("alert")).to_contain_text("did not answer")
    expect(box).to_have_value("Anyone there?")
    assert (len(sent), len(set(sent))) == (6, 1)
