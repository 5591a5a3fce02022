"""Run Piper's own scripts, with the repairs that its release needs.

python -m ttsdata.piper fit OPTIONS           as python -m piper.train fit
python -m ttsdata.piper export_onnx OPTIONS   as python -m piper.train.export_onnx
"""

import functools
import sys
from unittest.mock import patch

import torch

from ttsdata.targets.piper_repairs import import_piper

# This is no subcommand of `ttsdata`, since Piper reads sys.argv and Lightning starts each
# further rank with it.
if __name__ == "__main__":
    if sys.argv[1:2] == ["export_onnx"]:
        del sys.argv[1]
        # Piper's model exports only by tracing, which is no longer torch's default.
        with patch.object(torch.onnx, "export", functools.partial(torch.onnx.export, dynamo=False)):
            import_piper("export_onnx").main()
    else:
        import_piper("__main__").main()
