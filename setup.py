from setuptools import find_packages, setup

EXTRAS = {
    "align": ["eflomal"],
    "chinese": ["rjieba"],
    "lm": ["transformers"],
    "meteor": ["nltk>=3.8"],
    "plot": ["matplotlib>=3.6"],
    "tags": ["spacy>=3.7"],
}
TEST = [
    *(package for packages in EXTRAS.values() for package in packages),
    *("psutil", "pytest", "pytest-xdist", "statsmodels"),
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
        "anyascii",
        "joblib>=1.4",
        "lxml",
        "numpy",
        "openpyxl>=3.1",
        "pooch>=1.8",
        "pydantic>=2",
        "PyYAML",
        "regex",
        "sacrebleu>=2.4,<3",
        "sacremoses",
        "scipy>=1.12",
        "subword-nmt",
        "tabulate",
        "torch>=2.6",
        "tqdm",
    ],
    extras_require={
        **EXTRAS,
        "test": TEST,
        "dev": [*TEST, "mypy", "ruff", "types-PyYAML", "types-tabulate"],
    },
    entry_points={"console_scripts": ["caar = fairseq_caar.cli:main"]},
)
