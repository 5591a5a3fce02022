"""Run a function in a real process, forked to spare the imports."""

import multiprocessing
import os
import signal
import traceback

import torch

from ttsdata import TTSDataError

FORK = multiprocessing.get_context("fork")


def start(function):
    """Run it in a process group of its own. Its result or its error comes back."""
    receiver, sender = FORK.Pipe(duplex=False)

    def run():
        os.setpgid(0, 0)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        torch.set_num_threads(1)
        try:
            sender.send(function())
        except (TTSDataError, KeyboardInterrupt) as error:
            sender.send(repr(error))
        except Exception:
            sender.send(traceback.format_exc())

    process = FORK.Process(target=run)
    process.start()
    sender.close()
    return process, receiver


def result_of(function):
    process, receiver = start(function)
    result = receiver.recv()
    process.join()
    return result
