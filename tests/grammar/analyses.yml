# Each reading, less the date that it goes by, with the ways of asking for it. Today is 15 May 2024.
Total order amount in Q1 2024, compared with Q4 2023:
  - How did the amount change from Q4 2023 to Q1 2024?
  - amount in Q1 2024 vs Q4 2023
  - amount, Q4 2023 versus Q1 2024
  - What's the difference in amount between Q1 2024 and Q4 2023?
  - How much higher was the amount in Q1 2024 than in Q4 2023?
  - By what percentage did our amount grow in Q1 2024 over Q4 2023?
Number of orders last month, compared with a year earlier:
  - Percent change in orders, last month versus the same month last year
  - Could you tell me the YoY growth in orders last month, please?
  - orders last month vs last year
  - How much were last month's orders up on a year ago?
Number of orders by month in 2023, compared with a month earlier:
  - month-over-month change in orders for 2023
  - For each month of 2023, how did the number of orders change from the month before?
Number of orders in March 2024, compared with February 2024:
  - orders in March 2024 compared with February
  - How did orders change between February and March 2024?
Total order amount by region in 2023, compared with 2022; only the highest by percentage growth, with any that tie:
  - Which region's amount grew the fastest from 2022 to 2023?
  - Which region had the highest percentage growth in amount in 2023 against 2022?
Total order amount by region in 2023, compared with 2022; only the lowest by the size of the change, with any that tie:
  - Which region had the biggest drop in amount between 2022 and 2023?
  - Which region lost the most amount from 2022 to 2023?
Running total of order amount by month in 2023:
  - Give me a running total of amount by month for 2023.
  - cumulative amount month by month through 2023
3-month rolling average of orders by month in 2023:
  - trailing 3-month average of monthly orders for each month of 2023
  - 3-month moving average of orders in 2023
Total order amount by customer within each region; the 2 highest by that figure in each, with any that tie:
  - top 2 customers in each region by amount
  - Within each region, who are the two biggest customers by amount?
Share of order amount by order status within each region in 2023:
  - Within each region, what share of 2023's amount came from each status?
  - Each status's percentage of its own region's amount in 2023
  - share of amount by status in each region in 2023
Of the customers with any orders, the share with at least 2:
  - Of the customers who have ever ordered, what share ordered more than once?
  - What's our repeat rate of customers with orders?
Of the customers with any orders in 2023, the share with any in 2024:
  - Of the customers who ordered in 2023, what percentage ordered again in 2024?
  - customer retention rate from 2023 to 2024, based on orders
Of the customers with any orders in 2023, the share with none in 2024:
  - How many customers ordered in 2023 but not in 2024?
Total order amount last fiscal year:
  - Our fiscal year starts in April. What was the total amount last fiscal year?
  - total amount last year, given that our financial year runs from April to March
Total order amount from April 2023 through March 2024:
  - total amount in the fiscal year that ended in March 2024
  - amount for FY24 (fiscal year ends March 31)
Total price times quantity by category:
  - total price times quantity by category
  - What were takings (price times quantity) by category?
  - takings by category, where takings is price times quantity
Total order amount and number of orders by region:
  - amount and orders by region
Number of orders, where order status is 'Cancelled' or 'cancelled':
  - Hi, I'd like to know how many orders are still cancelled, thanks
Number of different customers by month, where customer id is present:
  - How many customers placed an order each month?
Total order amount by month:
  - How is the amount trending?
  - How has our amount changed over time?
