"""Vision-language models: a small local one, or the user's own server."""

import base64
import copy
import io
import json
import os
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol
from urllib.parse import urlsplit

import requests
from PIL import Image

from eqa_nav.errors import DependencyError, ModelServerError, ParameterError, summarize_exception
from eqa_nav.settings import AnswerParameters
from eqa_nav.storage.model_hub import resolve_model_directory

KEY_VARIABLE = "EQA_NAV_VLM_KEY"
_MAX_TOKENS = 16
_TIMEOUT = 120.0  # s
_SERVER_CHANCE = 0.7  # A server reports no probability.


class VisionModel(Protocol):
    """Answers a question about a picture."""

    def ask(self, image: Image.Image, question: str, options: Sequence[str]) -> tuple[str, float]:
        """Return a short answer, one of the options if there are any, and the chance of it."""


def _prompt(question: str, options: Sequence[str]) -> str:
    how = f"Answer {' or '.join(options)}." if options else "Answer with a word or short phrase."
    return f"{question}\n{how}"


def _tidy(text: str) -> str:
    first = re.split(r"\.(?:\s|$)|\n", text.strip().lower().removeprefix("answer:").strip())[0]
    return re.sub("^(the|an?) ", "", first.strip(" \"'*"))


class LocalModel:
    """Any image-text model of transformers, loaded when first asked."""

    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import torch
        import transformers

        from eqa_nav.answering.half_precision import enable_float32_compute

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        folder = resolve_model_directory(self._name)
        device = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            processor = transformers.AutoProcessor.from_pretrained(folder)
            model = transformers.AutoModelForImageTextToText.from_pretrained(
                folder, dtype="auto", use_safetensors=True
            )
        except (OSError, ValueError, ImportError) as error:
            cause = summarize_exception(error)
            raise DependencyError(
                f"vlm_model {self._name!r} is no usable vision-language model: {cause}"
            ) from None
        processor.image_processor.do_image_splitting = False
        enable_float32_compute(model)
        return processor, model.to(device).eval()

    def ask(self, image: Image.Image, question: str, options: Sequence[str]) -> tuple[str, float]:
        """Score the options by their likelihood, or decode greedily."""
        import torch
        from transformers import DynamicCache

        processor, model = self._loaded
        words = _prompt(question, options).replace("<", "< ")  # so that none is a special token
        content = [{"type": "image"}, {"type": "text", "text": words}]
        chat = processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        inputs = processor(text=chat, images=[image], return_tensors="pt").to(model.device)
        with torch.inference_mode():
            if options:
                cache = DynamicCache(config=model.config)
                start = model(**inputs, cache=cache, use_cache=True, logits_to_keep=1)
                chances = torch.stack([self._likelihood(start, cache, o) for o in options]).softmax(
                    0
                )
                return options[int(chances.argmax())], float(chances.max())
            out = model.generate(
                **inputs,
                max_new_tokens=_MAX_TOKENS,
                do_sample=False,
                output_logits=True,
                return_dict_in_generate=True,
            )
        text = processor.decode(out.sequences[0, -len(out.logits) :], skip_special_tokens=True)
        return _tidy(text), float(torch.cat(out.logits).log_softmax(1).amax(1).mean().exp())

    def _likelihood(self, start: Any, cache: Any, option: str) -> Any:
        import torch

        processor, model = self._loaded
        ids = processor.tokenizer(
            f" {option.capitalize()}", add_special_tokens=False, return_tensors="pt"
        ).input_ids.to(model.device)
        logits = start.logits[:, -1:]
        if ids.shape[1] > 1:
            rest = model(input_ids=ids[:, :-1], cache=copy.deepcopy(cache))
            logits = torch.cat([logits, rest.logits], 1)
        return logits.log_softmax(2).gather(2, ids[..., None]).sum()


class ServerModel:
    """An OpenAI-compatible server. Whatever goes wrong there is an error, never an answer."""

    def __init__(self, base_url: str, name: str) -> None:
        if urlsplit(base_url).scheme not in ("http", "https"):
            raise ParameterError(
                f"vlm_server must be a URL such as http://127.0.0.1:8080/v1, not {base_url!r}."
            )
        self._url = f"{base_url.rstrip('/')}/chat/completions"
        self._name = name

    def ask(self, image: Image.Image, question: str, options: Sequence[str]) -> tuple[str, float]:
        """Send the picture as a JPEG. Redirects are not followed, so it goes nowhere else."""
        jpeg = io.BytesIO()
        key = os.environ.get(KEY_VARIABLE)
        image.save(jpeg, "JPEG", quality=90)
        picture = {"url": f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"}
        content = [
            {"type": "image_url", "image_url": picture},
            {"type": "text", "text": _prompt(question, options)},
        ]
        body = {
            "model": self._name,
            "messages": [{"role": "user", "content": content}],
            "temperature": 0,
        }
        try:
            response = requests.post(
                self._url,
                json=body,
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=_TIMEOUT,
                allow_redirects=False,
            )
            if response.status_code != 200:
                raise ValueError(f"status {response.status_code} {response.reason}")
            answer = _tidy(json.loads(response.content)["choices"][0]["message"]["content"])
            named = [o for o in options if re.search(rf"(?<!\w){re.escape(o)}(?!\w)", answer)]
            if not answer or (options and not named):
                raise ValueError(f"its reply {answer!r} is no answer")
        except (
            requests.RequestException,
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
        ) as error:
            cause = error if type(error) is ValueError else type(error).__name__
            raise ModelServerError(
                f"The vision-language server at {self._url} failed: {cause}."
            ) from None
        return max(named, key=len, default=answer), _SERVER_CHANCE


def create_vision_model(parameters: AnswerParameters) -> VisionModel:
    """Return the model that the parameters name."""
    if parameters.vlm_server:
        return ServerModel(parameters.vlm_server, parameters.vlm_model)
    return LocalModel(parameters.vlm_model)
