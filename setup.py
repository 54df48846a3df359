from setuptools import find_packages, setup

# docs/dependencies.md gives the reasons for the bounds; scripts/matrix.sh tests the lower ones.
EXTRAS = {
    "align": ["eflomal>=2.0,<3"],
    "chinese": ["rjieba>=0.1"],
    "lm": ["transformers>=5.5,<6"],
    "meteor": ["nltk>=3.8"],
    "plot": ["matplotlib>=3.6"],
    "tags": ["spacy>=3.8"],
    "tune": ["optuna>=4.0,<6", "sqlalchemy>=2.0"],
}
TEST = [
    *(package for packages in EXTRAS.values() for package in packages),
    *("markdown-it-py", "packaging", "psutil", "pytest", "pytest-xdist", "statsmodels"),
]

setup(
    name="fairseq_caar",
    version="0.1.0",
    description="Document-level machine translation as a fairseq plugin",
    license="MIT",
    python_requires=">=3.10",
    packages=find_packages(include=["fairseq_caar*"]),
    package_data={"fairseq_caar.analysis.attention": ["*.html", "*.css", "*.js"]},
    install_requires=[
        # On Python 3.10 the user's own fairseq stays: see docs/installation.md.
        'fairseq-fixed==0.12.3.1; python_version >= "3.11"',
        "anyascii>=0.3",
        "joblib>=1.4",
        "llvmlite",
        "lxml>=5.0",
        "numba>=0.61",
        "numpy>=1.26",
        "openpyxl>=3.1",
        "pooch>=1.8",
        "pydantic>=2.9,<3",
        "PyYAML>=6.0",
        "regex",
        "sacrebleu>=2.4,<3",
        "sacremoses>=0.1",
        "scipy>=1.12",
        "subword-nmt>=0.3.8",
        "tabulate>=0.9",
        "torch>=2.10,<2.15",
        "tqdm",
    ],
    extras_require={
        **EXTRAS,
        "benchmark": ["ctranslate2", "psutil"],
        "test": TEST,
        "dev": [*TEST, "mypy", "ruff", "types-PyYAML", "types-tabulate"],
    },
    entry_points={"console_scripts": ["caar = fairseq_caar.cli:main"]},
)
