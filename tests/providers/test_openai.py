from symbiote.providers.responses import ResponsesAnswer
from tests.providers.test_anthropic import HI, BlockContract


def answer_of(*items):
    answer = ResponsesAnswer(lambda _: None)
    for item in items:
        answer.take({"type": "response.output_item.done", "item": item})
    return answer.message("openai/scripted")


class TestOpenAI(BlockContract):
    kind, warm, fixed, overload = "openai", "gpt-4.1", "gpt-5.4", 503

    async def test_each_text_goes_back_with_its_phase(self, model, ask):
        said = [("Looking. ", "commentary"), ("Found.", "final_answer")]
        message = answer_of(*({"type": "message", "phase": phase, "content": [{"text": text}]} for text, phase in said))
        await ask(HI, message, HI)
        assert [(item["content"], item["phase"]) for item in model.requests[0].body["input"][1:3]] == said


def test_a_call_cut_before_its_arguments_stays_malformed():
    message = answer_of({"type": "function_call", "name": "a", "arguments": "", "status": "incomplete"})
    assert message.calls[0].arguments == "{"
