"""The stated limits. Past one, mlfit refuses promptly and says which."""

RECORD_BYTES = 16 << 20
COLUMNS = 20_000
TERMS = 2_000
LABELS = 2_000_000
GROUPS = 100_000
HELD_VALUES = 200_000_000
SETTINGS = 200  # the keys of configuration in Go's benchmark format
SKETCH_BYTES = 36_000  # past this a fit saves none, and its merged quantiles are null
XML_BYTES = 128 << 20
XML_DEPTH = 100
BUILDS = 100_000  # in one history
COMPONENTS = 50
FORMULA_LENGTH = 2_000
FORMULA_DEPTH = 50
DATASET_SIZE = 10_000_000
DRAWS = 10**11

# Not a refusal: a column with more labels is left out unless it is asked for by name.
UNASKED_LABELS = 1_000
WEIGHT = 1e50  # so that powers of a total of weights stay finite


# Not a refusal: a saved fit with more parameters leaves out their covariance.
SAVED_COVARIANCE = 200

# Not a refusal: with more parameters besides its coefficients, a fit has no first-order correction.
CORRECTED_SCALARS = 20
# Of shares or covariances that a profile searches over, whose cost grows with the cube.
SEARCHED_PARAMETERS = 50

# Of --random: those of terms outside its chain of nested ones, whose cost grows with the cube.
CROSSED_EFFECTS = 5_000
RANDOM_PARAMETERS = 20

TRIALS = 1_000_000  # of a bootstrap
