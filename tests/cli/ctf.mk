TESTS += tests/cli/ctf_test.sh
EXTRA_DIST += tests/cli/ctf_test.sh tests/cli/read_ctf.py tests/cli/write_recording.py
