"""Appends the result of each task to record.jsonl."""

import json

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "record"
    CALLBACK_NEEDS_ENABLED = True

    def v2_runner_on_ok(self, result, failed=False):
        outcome = {"task": result.task_name, "action": result._task.action, "result": dict(result._result, failed=failed)}
        with open("record.jsonl", "a", encoding="utf-8") as record:
            print(json.dumps(outcome, default=str), file=record)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self.v2_runner_on_ok(result, failed=True)
