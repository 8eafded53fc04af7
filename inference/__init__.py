"""A study in, a result out."""
