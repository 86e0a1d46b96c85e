# Needs only python3, make and git. Everything else is set up in .conda/.
ENV := $(CURDIR)/.conda/env
READY := .conda/ready
LOWEST := .conda/lowest

export PATH := $(ENV)/bin:$(PATH)
export RETICULATE_PYTHON := $(ENV)/bin/python
export CLIMATORCH_SHARED ?= $(abspath ../shared)
export PYTHONNOUSERSITE := 1
export NOT_CRAN := true
# Packages built for another R must not leak in. Set R_LIBS to add a library, such as theft's.
export R_LIBS_USER := $(ENV)/lib/R/library
RSCRIPT := $(ENV)/bin/Rscript
PYTHON := $(ENV)/bin/python

.PHONY: setup install demo test lint test-python test-lowest test-r test-r-docs bench document vignettes site check check-install

setup: $(READY)

$(READY): tools/conda-packages.txt pyproject.toml $(wildcard inst/python/requirements/*.txt)
	python3 tools/create_env.py tools/conda-packages.txt .conda
	@# The environment is never activated, so terra must be told where PROJ's database is.
	echo 'PROJ_DATA=$(ENV)/share/proj' > $(ENV)/lib/R/etc/Renviron.site
	$(PYTHON) -m pip install --quiet --root-user-action ignore --editable ".[chronos,dask,dev,fields,grib,images,theft,tsfresh]"
	touch $@

install: $(READY)
	$(ENV)/bin/R CMD INSTALL --library=$(R_LIBS_USER) --no-byte-compile .

demo: install
	$(RSCRIPT) tools/demo.R

# pytest fills two cores by itself. The others share them.
test: test-python
	OMP_NUM_THREADS=1 $(MAKE) -j2 test-r test-r-docs lint

lint: install
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	$(ENV)/bin/lint-imports --no-cache
	$(ENV)/bin/actionlint
	@# Folders are named, because lintr takes minutes to exclude the files of .conda/.
	$(RSCRIPT) -e 'lints <- lapply(commandArgs(TRUE), lintr::lint_dir)' \
		-e 'invisible(lapply(lints, print)); quit(status = any(lengths(lints) > 0))' \
		R benchmarks data-raw inst tests tools vignettes

test-python: $(READY)
	OMP_NUM_THREADS=1 $(PYTHON) -m pytest -q --numprocesses 2 --dist loadgroup

# The Python tests on the oldest Python and libraries that the requirements allow.
# torch comes from conda-forge, whose build is small. Chronos needs a newer numpy, so it is left out.
test-lowest: $(LOWEST)/ready
	@# A wheel would otherwise load the system's C++ runtime, which is too old for conda's torch.
	LD_LIBRARY_PATH=$(CURDIR)/$(LOWEST)/env/lib OMP_NUM_THREADS=1 \
		$(LOWEST)/env/bin/python -m pytest -q --numprocesses 2 --dist loadgroup

$(LOWEST)/ready: $(wildcard inst/python/requirements/*.txt)
	mkdir -p $(LOWEST)
	sed -n 's/>=/==/p' $(filter-out %/theft.txt %/chronos.txt,$^) > $(LOWEST)/pins.txt
	sed -n 's/^torch==/python 3.11.*\npip\ntorchvision\npytorch-cpu ==/p' $(LOWEST)/pins.txt > $(LOWEST)/conda.txt
	python3 tools/create_env.py $(LOWEST)/conda.txt $(LOWEST)
	$(LOWEST)/env/bin/python -m pip install --quiet --root-user-action ignore -r $(LOWEST)/pins.txt --editable ".[dev]"
	touch $@

# In two parts, for two cores. The second has all that needs a cluster.
TESTTHAT = $(RSCRIPT) -e 'testthat::test_local(filter = "cluster|docs", invert = $(1), \
	load_package = "installed", stop_on_warning = TRUE)'

test-r: install
	$(call TESTTHAT,TRUE)

test-r-docs: install
	$(call TESTTHAT,FALSE)

bench: install
	$(PYTHON) benchmarks/paths.py

document: $(READY)
	$(RSCRIPT) -e 'roxygen2::roxygenise()'

# ONLY="enso land-cover" knits just those.
vignettes: install
	$(RSCRIPT) tools/knit_vignettes.R $(ONLY)

site: install
	$(RSCRIPT) tools/build_site.R

# Built from a copy, because R CMD build would itself copy .conda/.
# theft is on CRAN only, so the suggested packages are not forced. The manual would need LaTeX.
check: $(READY)
	rm -rf output/check && mkdir -p output/check/source
	git ls-files | tar -cf - -T - | tar -xf - -C output/check/source
	cd output/check && R CMD build source && _R_CHECK_FORCE_SUGGESTS_=false NOT_CRAN=false \
		R CMD check --as-cran --no-manual climatorch_*.tar.gz

# Installs torch anew. BASE_PYTHON names another interpreter to try.
check-install: $(READY)
	$(PYTHON) tools/check_install.py $(BASE_PYTHON)
