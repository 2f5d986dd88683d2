# `sam build` runs this. The wheels are the Lambda runtime's, whatever Python the host has.
TARGET = $(ARTIFACTS_DIR)/python
LAMBDA_PYTHON ?= python3.13

# Large, and seldom or only partly loaded. Their bytecode would take the layer past its size.
NOT_COMPILED = /python/(lark|openai|openpyxl|phonenumbers|cffi|pycparser|(aws_lambda_powertools|langsmith)/\w+)/

build-CoreLayer: copy-source
	python3 -m pip install --quiet --disable-pip-version-check --no-compile --no-deps \
		--requirement requirements.txt --target "$(TARGET)" --only-binary=:all: \
		--python-version 3.13 --implementation cp \
		--platform manylinux_2_28_x86_64 --platform manylinux2014_x86_64
	# Never loaded: the host's scripts, phones' places and carriers, a backend for PyPy, examples for docs,
	# and pip's lists of what to uninstall.
	cd "$(TARGET)" && rm -r bin phonenumbers/geodata phonenumbers/carrierdata phonenumbers/tzdata \
		zstandard/_cffi.*.so zstandard/backend_cffi.py botocore/data/*/*/examples-1.json *.dist-info/RECORD
	# Lambda cannot write to the layer, so without bytecode every cold start compiles what it imports.
	if "$(LAMBDA_PYTHON)" -c 'import sys; assert sys.version_info[:2] == (3, 13)' 2>/dev/null; then \
		"$(LAMBDA_PYTHON)" -m compileall -q -j 0 --invalidation-mode unchecked-hash -x '$(NOT_COMPILED)' \
			-s "$(ARTIFACTS_DIR)" -p /opt "$(TARGET)"; \
	else \
		echo "$(LAMBDA_PYTHON) is not Python 3.13, so the layer has no bytecode and cold starts will be slower." >&2; \
	fi

copy-source:
	mkdir -p "$(TARGET)"
	tar -cf - --exclude=countersign/local --exclude=countersign/cli --exclude=__pycache__ \
		--exclude=countersign/db/schema.sql countersign custom_tools \
		| tar -xf - -C "$(TARGET)"
