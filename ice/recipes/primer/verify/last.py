"""Check the last step of some reasoning."""

from ice.recipe import recipe
from ice.recipes._verify import check_step as check_step
from ice.recipes.primer.verify.utils import *  # noqa: F403

recipe.main(check_step)
