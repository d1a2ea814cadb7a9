@rem Runs the packages' activation scripts, then prints the variables that result.
@for %%s in ("%CONDA_PREFIX%\etc\conda\activate.d\*.bat") do @call "%%s" 1>&2
@"%TFRESOLVE_PYTHON%" -I -c "%TFRESOLVE_CODE%"
