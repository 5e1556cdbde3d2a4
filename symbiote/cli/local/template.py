"""Ollama prompt templates with tools, for imported models: Ollama does not read the repository's own."""

from dataclasses import dataclass
from string import Template

BODY = Template("""\
{{- if or .System .Tools }}${system}{{ .System }}
{{- if .Tools }}

These tools are available:
<tools>
{{- range .Tools }}
{{ json . }}
{{- end }}
</tools>
To use one, write:
<tool_call>
{"name": "the tool's name", "arguments": {"parameter": "value"}}
</tool_call>
{{- end }}${end}{{ end }}
{{- range .Messages }}
{{- if eq .Role "user" }}${user}{{ .Content }}${end}
{{- else if eq .Role "tool" }}${user}<tool_response>
{{ .Content }}
</tool_response>${end}
{{- else if eq .Role "assistant" }}${assistant}{{ .Content }}
{{- if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ json .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}${end}
{{- end }}
{{- end }}${assistant}""")


@dataclass(frozen=True)
class Format:
    """How a family of models marks the turns of a chat."""

    opening: str
    stop: str
    gap: str = "\n"
    system: str = "system"
    assistant: str = "assistant"

    @property
    def template(self) -> str:
        roles = {"system": self.system, "user": "user", "assistant": self.assistant}
        marks = {role: self.opening.format(name) for role, name in roles.items()} | {"end": self.stop + self.gap}
        # As string literals, whose line ends the template's own trimming leaves alone.
        return BODY.substitute({role: '{{ "' + mark.replace("\n", r"\n") + '" }}' for role, mark in marks.items()})


FORMATS = {
    "ChatML": Format("<|im_start|>{}\n", "<|im_end|>"),
    "Llama 3": Format("<|start_header_id|>{}<|end_header_id|>\n\n", "<|eot_id|>", gap=""),
    "Gemma": Format("<start_of_turn>{}\n", "<end_of_turn>", system="user", assistant="model"),
    "Phi": Format("<|{}|>\n", "<|end|>"),
}


def format_of(chat_template: str) -> Format | None:
    return next((each for each in FORMATS.values() if each.stop in chat_template), None)
