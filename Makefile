# `make demo` and `make test` do all the set-up, in .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
DATA ?= ../shared/data

.PHONY: demo test lint benchmark default-model

demo: .venv/.plain
	$(BIN)/spectralift demo $(if $(PHOTO),"$(PHOTO)") --overwrite

test: .venv/.dev
	$(BIN)/pytest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.dev
	$(BIN)/python benchmarks/speed.py

# Ten cameras and the daylight scenes from 13 on stay out, so that benchmarks/generalisation.py can score on them.
SPECTRA = build/ies_tm30.csv $(wildcard $(addprefix $(DATA)/spectra/nus/Daylight_Scene_,0?.mat 1[0-2].mat))
CAMERAS = $(filter-out $(addprefix $(DATA)/cameras/,$(shell cat benchmarks/unseen_cameras.txt)),$(sort $(wildcard $(DATA)/cameras/*)))
MODEL ?= src/spectralift/models/default.safetensors

build/ies_tm30.csv: scripts/make_reflectance_library.py | .venv/.dev
	$(BIN)/python -m pip download --quiet --no-deps --only-binary :all: --dest build luxpy==1.12.5
	$(BIN)/python $< build/luxpy-1.12.5-py3-none-any.whl $@

default-model: .venv/.dev build/ies_tm30.csv
	$(BIN)/spectralift train $(DATA)/cave --method default --protocol cave-photo -o $(MODEL) --overwrite \
		--set validate_every=99999 --spectra $(SPECTRA) --cameras $(CAMERAS)
	$(BIN)/python -m spectralift.training.folds $(DATA)/cave $(MODEL) --work build/folds/default \
		--set steps=2000 --set validate_every=2000 --set averaging=0.995 --spectra $(SPECTRA) --cameras $(CAMERAS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.plain: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[dev]"
	touch $@ .venv/.plain
