#!/bin/bash
set -eu
cp -R "${SOLUTION_DIR:-/solution}/files/." .
