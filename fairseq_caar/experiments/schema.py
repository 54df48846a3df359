"""What an experiment's config file may hold. docs/experiments.md explains each key."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from fairseq_caar.metrics.catalogue import DEFAULT_METRICS

T = TypeVar("T")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


OneOrMore = Annotated[list[T], BeforeValidator(_as_list), Field(min_length=1)]
Seeds = OneOrMore[Annotated[int, Field(ge=0, lt=2**31)]]
Positive = Annotated[int, Field(ge=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class Translating(_Strict):
    """Arguments of `Translator.load`. Of several length penalties, validation picks one."""

    beam: Positive | None = None
    lenpen: OneOrMore[float] | None = None
    max_len_a: float | None = None
    max_len_b: Positive | None = None
    batch_size: Positive | None = None
    max_tokens: Positive | None = None
    context_size: Annotated[int, Field(ge=0)] | None = None
    context_side: Literal["source", "both"] | None = None
    domain: str | None = None
    compute_dtype: Literal["auto", "fp32", "bf16", "int8"] | None = None


class Dimension(_Strict):
    """The values that one flag may take in a search."""

    choices: list[str] = []
    low: float | None = None
    high: float | None = None
    log: bool = False
    integer: bool = False

    @model_validator(mode="after")
    def _check(self) -> "Dimension":
        if self.choices and self.model_fields_set == {"choices"}:
            return self
        if self.choices or self.low is None or self.high is None:
            raise ValueError("give either choices, or low and high")
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must not exceed high, and with log it must be above 0")
        if self.integer and not (self.low.is_integer() and self.high.is_integer()):
            raise ValueError("with integer, low and high must be whole numbers")
        return self


class _Inherited(_Strict):
    """What a system takes from the top of the file, or from the system that it is `like`."""

    data: Path | None = None
    flags: str = ""
    checkpoint: Literal["best", "last"] = "best"
    translate: Translating = Translating()
    space: dict[str, Dimension] = {}


class SystemEntry(_Inherited):
    like: str | None = None
    start: str | None = None
    start_seed: Literal["first", "same"] = "first"
    seeds: Seeds | None = None
    model: Path | None = None
    outputs: dict[str, OneOrMore[str]] = {}


class SetEntry(_Strict):
    split: str | None = None
    data: Path | None = None
    corpus: str | None = None

    @model_validator(mode="after")
    def _check(self) -> "SetEntry":
        if bool(self.split) == bool(self.corpus) or (self.corpus and self.data):
            raise ValueError("give either corpus, or split and perhaps its data folder")
        return self


class ConfigFile(_Inherited):
    seeds: Seeds = [1]
    systems: dict[str, SystemEntry] = {"caar": SystemEntry()}
    tables: dict[str, OneOrMore[str]] = {}
    validation: dict[str, SetEntry] = {"valid": SetEntry(split="valid")}
    tests: dict[str, SetEntry] = {"test": SetEntry(split="test")}
    contrastive: dict[str, Path] = {}
    metrics: OneOrMore[str] = list(DEFAULT_METRICS)
    terms: Path | None = None
    cxmi: bool = True
    resample_documents: bool = False
    examples: Annotated[int, Field(ge=0)] = 5
    trials: Positive = 20
    select_on: Literal["moses_bleu", "bleu"] = "moses_bleu"
