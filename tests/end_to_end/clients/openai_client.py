import sys

import openai

client = openai.OpenAI(base_url=f"{sys.argv[1]}/v1", api_key=sys.argv[2], max_retries=0)
WEATHER = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}]


def plain(**request):
    return client.chat.completions.create(model="gpt-4o", **request)


def streamed(**request):
    options = {"include_usage": True}
    with client.chat.completions.stream(model="gpt-4o", stream_options=options, **request) as it:
        return it.get_final_completion()


assert [model.id for model in client.models.list()] == ["default"]
for complete in (plain, streamed):
    answer = complete(messages=[{"role": "user", "content": "Good morning"}], temperature=0)
    assert answer.choices[0].message.content == "[] false", answer
    assert (answer.choices[0].finish_reason, answer.usage.total_tokens) == ("stop", 12), answer

    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Count the sheep in the field"}]},
    ]
    choice = complete(messages=messages, tools=WEATHER).choices[0]
    [call] = choice.message.tool_calls
    assert (choice.finish_reason, call.function.name) == ("tool_calls", "weather"), choice
    other = complete(messages=messages, tools=WEATHER).choices[0].message.tool_calls[0]
    assert other.id != call.id
    messages += [choice.message, {"role": "tool", "tool_call_id": call.id, "content": "rain"}]
    answer = complete(messages=messages, tools=WEATHER)
    assert answer.choices[0].message.content == '["42", "rain"] true', answer
    file = f"{sys.argv[1]}/tasks/{answer.id.removeprefix('chatcmpl-')}/file?path=count.txt"
    assert client.get(file, cast_to=bytes) == b"42\n"

try:
    plain(messages=[{"role": "user", "content": "Hello"}], logprobs=True)
    sys.exit("an unsupported field was taken")
except openai.BadRequestError as error:
    assert (error.code, error.param) == ("unsupported_parameter", "logprobs")
print("all well")
