"""A scripted model on loopback, in the four dialects that the agents speak. As their proxy, it refuses everything."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from teamrecall_client.learning.request import OPENING


class Call(NamedTuple):
    name: str  # or how the name ends, since each agent puts its own prefix before an MCP tool
    arguments: dict


class Model(ThreadingHTTPServer):
    """Each step of `script` is a text, a Call, or a function from the request's text to one of those."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.heard = [], []
        self.proposals, self.asked_to_learn = [], []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_step(self, request):
        if OPENING in json.dumps(request):
            self.asked_to_learn.append(request)
            answer, is_claude = {"memories": self.proposals}, "StructuredOutput" in str(request.get("tools"))
            if is_claude and "tool_result" not in str(request["messages"]):
                return Call("StructuredOutput", answer)
            return json.dumps(answer)
        if not request.get("tools"):  # a side request, such as for a title
            return "Fine."
        self.heard.append(json.dumps(request, ensure_ascii=False))
        step = self.script.pop(0) if self.script else "Done."
        return step(self.heard[-1]) if callable(step) else step


def offered(call, tools):
    """The tool's full name, and the namespace that Codex may have put it in."""
    for tool in tools:
        for each in tool.get("functionDeclarations") or tool.get("tools") or [tool.get("function", tool)]:
            name = each.get("name", "")
            if name == call.name or name.endswith((f"_{call.name}", f"-{call.name}")):
                return name, tool["name"] if "tools" in tool else None
    return call.name, None


def anthropic(step, request, call_id):
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": call_id, "name": offered(step, request["tools"])[0], "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}, "tool_use"
    else:
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": request["model"]}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(step, request, call_id):
    if isinstance(step, Call):
        name, namespace = offered(step, request["tools"])
        item = {"type": "function_call", "call_id": call_id, "name": name, "arguments": json.dumps(step.arguments)}
        item |= {"namespace": namespace} if namespace else {}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
    return [
        {"type": "response.created", "response": {"id": call_id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call_id, "usage": usage}},
    ]


def gemini(step, request, _):
    if isinstance(step, Call):
        part = {"functionCall": {"name": offered(step, request["tools"])[0], "args": step.arguments}}
    else:
        part = {"text": step}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def chat(step, request, call_id):
    if isinstance(step, Call):
        function = {"name": offered(step, request["tools"])[0], "arguments": json.dumps(step.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": call_id, "type": "function", "function": function}]}
    else:
        delta = {"content": step}
    stop = "tool_calls" if isinstance(step, Call) else "stop"
    choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": stop}
    return [{"id": call_id, "object": "chat.completion.chunk", "model": request["model"], "choices": [choice]}]


DIALECTS = {"/messages": anthropic, "/responses": responses, ":streamGenerateContent": gemini, "/completions": chat}


class Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_error(403)

    do_GET = do_HEAD = do_CONNECT

    def do_POST(self):
        body, path = self.rfile.read(int(self.headers["Content-Length"])), self.path.partition("?")[0]
        dialect = next((each for end, each in DIALECTS.items() if path.endswith(end)), None)
        if not dialect or not path.startswith("/"):
            self.send_error(403)
            return
        request = json.loads(body)
        events = dialect(self.server.next_step(request), request, f"call_{len(self.server.heard)}")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
