# Machine terms for the library's one prose event. Its question stays as the library has it.
CN-GROWTH-009:
  calibration_event:
    maturity_window: {calendar: XSHG}
    fact_source: {type: tencent, symbol: sz399006}
    rule: {type: change, op: ">", value: 0}
