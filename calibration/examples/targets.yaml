# The cases wanted in each cell. A cell named here that no case fills is shown as 0.
default: 2
case_kind: [knowledge, tool_grounding, calculation, authorisation, fault_recovery, suitability, calibration]
business_type:
  investment_research: 3
  wealth_management: 3
  trade_execution: 2
  credit: 2
  insurance: 2
  customer_service: 2
market: [a_share, us, crypto, emerging]
component: [model, tools, memory, planning, execution, permissions]
