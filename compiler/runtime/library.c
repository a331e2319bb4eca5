// The bindings look for this text in the compiled library. It is given its value at the end of the file.
static const volatile char fut_fingerprint[96];

FUT_COLD struct futhark_context_config *futhark_context_config_new(void) {
  // Reading it keeps it from being dropped by the compiler or the linker.
  (void)*fut_fingerprint;
  return fut_new_config(&fut_program);
}

FUT_COLD int futhark_get_tuning_param_count(void) {
  return fut_program.tunable_count;
}

FUT_COLD const char *futhark_get_tuning_param_name(int i) {
  return i >= 0 && i < fut_program.tunable_count ? fut_tunable_names[i] : NULL;
}

FUT_COLD const char *futhark_get_tuning_param_class(int i) {
  return i >= 0 && i < fut_program.tunable_count ? fut_tunable_classes[i] : NULL;
}
