# Runs the packages' activation scripts, then prints the variables that result.
for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
    . "$script" >&2
done
exec "$TFRESOLVE_PYTHON" -I -c "$TFRESOLVE_CODE"
